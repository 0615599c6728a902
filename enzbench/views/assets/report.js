// Brings to life each report on the page that is still inert. Nothing here is global or has an id.

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

function start(root, data) {
  for (const listing of root.querySelectorAll(".ez-code")) listing.innerHTML = data.parts[listing.dataset.part];
  const selection = makeSelection(root, makeWhy(root.querySelector(".ez-why"), data));
  const stepper = root.querySelector(".ez-trace");
  if (stepper) makeStepper(root, stepper, data.trace);
  for (const pane of root.querySelectorAll(".ez-pane")) {
    makeTabs(pane, (view) => {
      const graph = view.querySelector(".ez-graph");
      if (graph) makeGraph(graph, data.parts[graph.dataset.part], selection);
      selection.showLit(view);
    });
  }
  const definition = root.querySelector(`.ez-source > [data-l="${root.dataset.ez}"]`);
  const scrollToIt = new ResizeObserver(([{ target }]) => {
    if (!target.clientHeight) return; // A notebook may run this before it shows the output.
    target.scrollTop = definition.offsetTop - 4;
    scrollToIt.disconnect();
  });
  if (definition) scrollToIt.observe(definition.parentElement);
  const details = toggle("Attributes", "Show attributes and metadata", (on) => root.classList.toggle("ez-details", on));
  const checks = toggle("Checks", "Show run-time checks", (on) => root.classList.toggle("ez-checks", on));
  const toggles = element("span", { style: "margin-left: auto" }, root.querySelector(".ez-code > .ez-check") && checks, " ", details);
  root.querySelector(".ez-roles")?.append(toggles);
}

for (const root of document.querySelectorAll(".ez-report[data-ez]")) {
  const bundle = root.querySelector("script[type='text/plain']");
  if (!bundle) continue;
  bundle.remove();
  unpack(bundle.textContent).then((data) => start(root, data));
}
