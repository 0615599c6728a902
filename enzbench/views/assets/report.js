// Brings to life each report on the page that is still inert. Nothing here is global or has an id.

function unpack(base64) {
  const bytes = Uint8Array.from(atob(base64), (character) => character.charCodeAt(0));
  return new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
}

/** What to select so that a report shows what the one before it did. Their keys have nothing in common. */
function counterpart({ fact, line }, facts) {
  const tests = [
    (other) => other.line === fact.line && other.text === fact.text,
    (other) => other.line === fact.line && other.name === fact.name,
    (other) => other.variable && other.name === fact.name,
  ];
  const k = fact && tests.map((test) => Object.keys(facts).find((key) => test(facts[key]))).find(Boolean);
  return k ? { k } : { l: line ?? fact?.line };
}

function start(root, data) {
  for (const listing of root.querySelectorAll(".ez-code")) listing.innerHTML = data.parts[listing.dataset.part];
  const source = root.querySelector(".ez-source");
  if (source) linkVariables(source, data);
  const profile = root.querySelector(".ez-profile");
  if (profile) scrollTogether(source, profile);
  const selection = makeSelection(root, makeWhy(root, data));
  const stepper = root.querySelector(".ez-trace");
  if (stepper) makeStepper(root, stepper, data.trace);
  const workspace = makeWorkspace(root.querySelector(".ez-workspace"), (view) => {
    const graph = view.querySelector(".ez-graph");
    if (graph) makeGraph(graph, data.parts[graph.dataset.part], selection);
    if (!view.contains(profile) && !view.contains(selection.chosen())) selection.showLit(view);
  });

  // Where one report replaces another, the reader keeps their place.
  const host = root.closest(".ez-keeps-place") ?? root.closest(".jp-OutputArea-output") ?? {};
  const name = root.querySelector("h3").textContent;
  const before = host.ezPlace?.();
  host.ezPlace = () => {
    const { k, l } = selection.subject();
    return { name, tab: workspace.chosenTitle() ?? before?.tab, fact: data.facts[words(k)[0]], line: words(l)[0] };
  };
  workspace.open(before?.tab);
  const heaviest = root.querySelector(".ez-advice [data-l]");
  if (before?.name === name && (before.fact || before.line)) selection.select(counterpart(before, data.facts));
  else if (heaviest) selection.select(heaviest.dataset);
  const definition = source?.querySelector(`:scope > [data-l="${root.dataset.ez}"]`);
  if (definition) startAt(definition);
}

for (const root of document.querySelectorAll(".ez-report[data-ez]")) {
  const bundle = root.querySelector("script[type='text/plain']");
  if (!bundle) continue;
  bundle.remove();
  root.parentElement.querySelector(".ez-plain")?.remove();
  unpack(bundle.textContent).then((data) => start(root, data));
}
