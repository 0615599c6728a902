// Brings to life each report on the page that is still inert. Nothing here is global or has an id.

function start(root) {
  const data = JSON.parse(root.querySelector("script[type='application/json']").textContent);
  const selection = makeSelection(root, makeWhy(root.querySelector(".ez-why"), data));
  const stepper = root.querySelector(".ez-trace");
  if (stepper) makeStepper(root, stepper, data.trace);
  for (const pane of root.querySelectorAll(".ez-pane")) {
    makeTabs(pane, (view) => {
      const graph = view.querySelector(".ez-graph");
      if (graph) makeGraph(graph, selection);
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
  details.style.marginLeft = "auto";
  root.querySelector(".ez-roles")?.append(details);
}

for (const root of document.querySelectorAll(".ez-report[data-ez]")) {
  if (!root.querySelector(".ez-why").hidden) continue;
  start(root);
}
