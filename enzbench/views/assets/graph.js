// A graph's pages as live SVG that can be selected, panned, zoomed and unfolded.

const SMALLEST_LEGIBLE = 0.92; // A graph starts with text of at least 11 px, even if it then does not fit.

function parsePage(text) {
  const svg = new DOMParser().parseFromString(text, "image/svg+xml").documentElement;
  svg.querySelector("style").remove();
  const { x, y, width, height } = svg.viewBox.baseVal;
  return { svg: document.adoptNode(svg), bounds: { x, y, width, height } };
}

function makeGraph(holder, { titles, pictures }, selection) {
  const pages = [];
  const history = [];
  const canvas = element("div", { class: "ez-canvas", role: "group", "aria-label": holder.title });
  let page, camera; // The camera is the graph's point at the canvas's centre, and a scale.
  let moved = false; // Until the reader moves the camera, it follows the canvas's size.

  function aim(to) {
    camera = { ...camera, ...to };
    const [width, height] = [canvas.clientWidth / camera.scale, canvas.clientHeight / camera.scale];
    if (width && height) page.svg.setAttribute("viewBox", [camera.x - width / 2, camera.y - height / 2, width, height]);
  }
  function fit(smallest = 0) {
    const { x, y, width, height } = page.bounds;
    const whole = Math.min(1, canvas.clientWidth / width, canvas.clientHeight / height) || 1;
    const scale = Math.max(whole, smallest);
    aim({ x: x + width / 2, y: y + Math.min(height, canvas.clientHeight / scale) / 2, scale });
  }
  function pan(dx, dy) {
    moved = true;
    aim({ x: camera.x - dx / camera.scale, y: camera.y - dy / camera.scale });
  }
  function zoom(factor, dx = 0, dy = 0) {
    pan(-dx, -dy);
    aim({ scale: Math.min(4, Math.max(0.05, camera.scale * factor)) });
    pan(dx, dy);
  }
  function open(index, remember = true) {
    pages[index] ??= parsePage(pictures[index]);
    if (remember && page) history.push(pages.indexOf(page));
    page = pages[index];
    canvas.replaceChildren(page.svg);
    [chooser.value, back.disabled, moved] = [index, history.length === 0, false];
    fit(SMALLEST_LEGIBLE);
    selection.relight();
    selection.showLit(canvas);
  }
  function openFrom(node) {
    if (node?.dataset.open) open(Number(node.dataset.open));
  }
  const goBack = () => history.length && open(history.pop(), false);
  const fitAll = () => fit(0, (moved = true));

  const chooser = element(
    "select",
    { "aria-label": "Part of the graph", onchange: () => open(Number(chooser.value)) },
    titles.map((title, index) => element("option", { value: index }, title)),
  );
  const back = button("↩", "Back", goBack);
  const legend = holder.querySelector(".ez-legend");
  const tools = element(
    "div",
    { class: "ez-tools" },
    titles.length > 1 && [back, chooser],
    button("+", "Zoom in", () => zoom(1.3)),
    button("−", "Zoom out", () => zoom(1 / 1.3)),
    button("Fit", "Fit the whole graph", fitAll),
  );
  holder.replaceWith(tools, canvas, legend);

  let dragged = false;
  canvas.onpointerdown = () => (dragged = false);
  canvas.onpointermove = (event) => {
    if (event.buttons !== 1 || (!dragged && Math.hypot(event.movementX, event.movementY) < 2)) return;
    dragged = true;
    canvas.setPointerCapture(event.pointerId);
    pan(event.movementX, event.movementY);
  };
  canvas.onclick = (event) => {
    const opens = event.target.closest(".ez-opener, .ez-fold");
    if (dragged || opens) event.stopPropagation();
    if (!dragged && opens) openFrom(opens.closest(".ez-node"));
  };
  // The wheel scrolls a tall graph to its end, and then the notebook. A pinch is a wheel with Ctrl held.
  function scroll(event) {
    const [view, { y, height }] = [page.svg.viewBox.baseVal, page.bounds];
    const left = event.deltaY < 0 ? view.y - y : y + height - view.y - view.height;
    if (left < 1) return;
    event.preventDefault();
    pan(0, -Math.sign(event.deltaY) * Math.min(Math.abs(event.deltaY), left * camera.scale));
  }
  canvas.onwheel = (event) => {
    if (!event.ctrlKey && !event.metaKey) return scroll(event);
    event.preventDefault();
    const { left, top, width, height } = canvas.getBoundingClientRect();
    const factor = Math.exp(-Math.max(-30, Math.min(30, event.deltaY)) / 150);
    zoom(factor, event.clientX - left - width / 2, event.clientY - top - height / 2);
  };
  canvas.addEventListener("ez-reveal", ({ target }) => {
    const [inner, outer] = [target.getBoundingClientRect(), canvas.getBoundingClientRect()];
    const offset = (low, high) =>
      inner[low] < outer[low] || inner[high] > outer[high] ? (outer[low] + outer[high] - inner[low] - inner[high]) / 2 : 0;
    const [dx, dy] = [offset("left", "right"), offset("top", "bottom")];
    const within = (centre, start, size, seen) =>
      size < seen ? start + size / 2 : Math.max(start + seen / 2, Math.min(start + size - seen / 2, centre));
    const { x, y, width, height } = page.bounds;
    moved ||= Boolean(dx || dy);
    aim({
      x: within(camera.x - dx / camera.scale, x, width, outer.width / camera.scale),
      y: within(camera.y - dy / camera.scale, y, height, outer.height / camera.scale),
    });
  });
  selection.browsable(canvas);
  onKeys(canvas, {
    "+": () => zoom(1.3),
    "-": () => zoom(1 / 1.3),
    0: fitAll,
    Enter: () => canvas.contains(selection.chosen()) && openFrom(selection.chosen()),
    Backspace: goBack,
    "Shift+ArrowLeft": () => pan(60, 0),
    "Shift+ArrowRight": () => pan(-60, 0),
    "Shift+ArrowUp": () => pan(0, 60),
    "Shift+ArrowDown": () => pan(0, -60),
  });
  canvas.ondblclick = (event) => openFrom(event.target.closest(".ez-node"));
  open(0);
  new ResizeObserver(() => (moved ? aim({}) : fit(SMALLEST_LEGIBLE))).observe(canvas);
}
