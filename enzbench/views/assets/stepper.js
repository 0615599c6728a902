// Replays the steps that a real run recorded. The state at a step is that of replaying from the start.

const STEP_MILLISECONDS = 350;

function replay({ steps, ops, before, snapshots }, last) {
  const memory = new Map();
  const inner = (map, name) => map.get(name) ?? map.set(name, new Map()).get(name);
  const restore = (arrays) => Object.entries(arrays).forEach(([name, cells]) => memory.set(name, new Map(Object.entries(cells))));
  restore(before);
  steps.slice(0, last + 1).forEach(([op, , , , writes], position) => {
    if (position in snapshots) {
      if (op in ops) memory.clear(); // Steps were cut before this one.
      restore(snapshots[position]);
    }
    for (const [name, index, content] of writes) inner(memory, name).set(String(index), content);
  });
  return memory;
}

/** The tape's bytes over the run, with a mark at each cut. Returns the picture, and its cursor. */
function tapeLevel({ steps, peak }) {
  const make = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
    return made;
  };
  const end = steps.length - 1;
  const svg = make("svg", { class: "ez-level", viewBox: `0 -2 ${end} 102`, preserveAspectRatio: "none", role: "img" });
  svg.ariaLabel = "Bytes on the tape at each step";
  const outline = steps.map((step, index) => `H${index}V${100 - (100 * step[5]) / (peak || 1)}`).join("");
  const upright = (x, name = "") => make("line", { x1: x, x2: x, y1: -2, y2: 100, class: name });
  const cuts = steps.flatMap((step, index) => (index && step[1] > steps[index - 1][1] + 1 ? [upright(index, "ez-faint")] : []));
  const cursor = upright(0);
  svg.append(make("path", { d: `M0 100${outline}V100` }), ...cuts, cursor);
  return [svg, cursor];
}

/** An array above its shadow. Cells that the report does not keep are a gap. */
function memoryTable(names, memory, shadows, writes) {
  const indices = [...new Set(names.flatMap((name) => [...memory.get(name).keys()]))].sort((a, b) => a - b);
  const columns = indices.flatMap((index, at) => (at && index - indices[at - 1] > 1 ? [null, index] : [index]));
  const cell = (name, index) => {
    const changed = writes.some((write) => write[0] === name && String(write[1]) === index);
    return element("td", { class: changed ? "ez-changed" : undefined }, index === null ? "…" : memory.get(name).get(index));
  };
  const row = (name) =>
    element(
      "tr",
      { class: shadows.includes(name) ? "ez-adjoint" : undefined, "data-array": name },
      element("th", {}, name),
      columns.map((index) => cell(name, index)),
    );
  const head = element("tr", {}, element("th"), columns.map((index) => element("th", {}, index && `[${index}]`)));
  return element("div", { class: "ez-scroll" }, element("table", { class: "ez-memory" }, head, names.map(row)));
}

/** One call: where it is, its variables, and their derivatives. */
function frameRow([title, values, adjoints]) {
  return element("div", { class: "ez-values" }, element("b", {}, title), values.map((text) => element("span", {}, text)),
    adjoints.map((text) => element("span", { class: "ez-adjoint" }, text)));
}

function describeStep(trace, [op, , operands, results, writes]) {
  if (!(op in trace.ops)) return [element("h4", {}, op), element("code", {}, results.join(", "))];
  const { text, role, where, note, stage, reads, sets } = trace.ops[op];
  const equations = (names, contents) => names.map((name, index) => `${name} = ${contents[index]}`);
  const effects = [...equations(sets, results), ...writes.slice(0, 4).map(([name, at, value]) => `${name}[${at}] = ${value}`)];
  return [
    element("p", {}, element("span", { class: `ez-badge ez-${role.replace(" ", "-")}` }, role), ` ${where} ${stage} `,
      typeset(note, "ez-maths")),
    element("p", {}, element("code", {}, text)),
    element("p", {}, element("code", { class: "ez-faint" }, equations(reads, operands).join(", ")),
      element("code", {}, effects.length > 0 && ` ⟶ ${effects.join(", ")}`)),
  ];
}

function makeStepper(root, holder, trace) {
  const { steps, ops, shadows } = trace;
  const last = steps.length - 1;
  const slider = element("input", { type: "range", min: 0, max: last, value: 0, "aria-label": "Step" });
  const [place, bytes] = [element("span"), element("span", { class: "ez-tape-bytes" })];
  const [level, cursor] = tapeLevel(trace);
  const step = element("div", { class: "ez-step" });
  const calls = element("div");
  const tables = element("div");
  let timer = null;

  function show(position, follow = true) {
    const at = Math.max(0, Math.min(last, position));
    const [op, number, , , writes, tapeBytes, direction, frames] = steps[at];
    const sweep = trace.turn === null ? "" : direction === "forward" ? " · forward sweep →" : " · ← reverse sweep";
    slider.value = at;
    slider.ariaValueText = place.textContent = op in ops ? `Step ${number + 1} of ${trace.total}${sweep}` : op;
    bytes.textContent = `Tape: ${tapeBytes} of ${trace.peak} bytes`;
    for (const end of ["x1", "x2"]) cursor.setAttribute(end, at);
    step.replaceChildren(...describeStep(trace, steps[at]));
    calls.replaceChildren(...frames.map((frame) => frameRow(trace.frames[frame])));
    showMemory(replay(trace, at), op in ops ? writes : []);
    if (follow) showLine(op);
    if (at === last) pause();
  }
  function showMemory(memory, writes) {
    const scrolled = [...tables.children].map((table) => table.scrollLeft);
    const groups = trace.tables.map((names) => names.filter((name) => memory.has(name))).filter((names) => names.length);
    tables.replaceChildren(...groups.map((names) => memoryTable(names, memory, shadows, writes)));
    [...tables.children].forEach((table, index) => {
      const changed = table.querySelector(".ez-changed");
      table.scrollLeft = changed ? changed.offsetLeft - table.clientWidth / 2 : scrolled[index];
    });
  }
  function showLine(op) {
    const rows = op in ops ? root.querySelectorAll(`[data-o~="${ops[op].row}"], .ez-source > [data-l="${ops[op].line}"]`) : [];
    mark(root, "ez-now", rows);
    for (const row of [...rows].reverse()) reveal(row);
  }
  function pause() {
    clearInterval(timer);
    [timer, play.textContent] = [null, "Play"];
  }
  function playOrPause() {
    if (timer) return pause();
    if (Number(slider.value) === last) show(0);
    timer = setInterval(() => (root.isConnected ? by(1) : pause()), STEP_MILLISECONDS);
    play.textContent = "Pause";
  }
  const by = (count) => show(Number(slider.value) + count);
  const turn = steps.findIndex((each) => trace.turn !== null && each[1] >= trace.turn);
  const play = button("Play", "Play or pause", playOrPause);
  slider.oninput = () => by(0);
  level.onclick = (event) => show(Math.round((last * event.offsetX) / level.clientWidth));

  const tools = element("div", { class: "ez-tools" }, play, button("‹", "Previous step", () => by(-1)),
    button("›", "Next step", () => by(1)), slider, turn >= 0 && button("Turn", "Go to the reverse sweep", () => show(turn)));
  const status = element("p", { style: "display: flex; justify-content: space-between" }, place, trace.peak > 0 && bytes);
  const body = element("div", { class: "ez-prose ez-scroll" }, element("div", {}, status, trace.peak > 0 && level),
    step, calls, tables, holder.querySelector(".ez-faint"));
  const view = holder.parentElement;
  view.classList.add("ez-stepper");
  view.replaceChildren(tools, body);
  onKeys(view, {
    ArrowLeft: () => by(-1),
    ArrowRight: () => by(1),
    PageUp: () => by(-10),
    PageDown: () => by(10),
    Home: () => show(0),
    End: () => show(last),
  });
  onKeys(slider, { " ": playOrPause });
  show(0, false);
}
