// One selection for all views. Elements are relatives if they share a key (data-k). Those that show a
// source line have only a line (data-l), and are relatives of everything that comes from it.

const LINKED = "[data-k], [data-l]";
const words = (text) => (text ? text.split(" ") : []);

function relativesOf(root, { k, l }) {
  const having = (attribute, values, within = "") =>
    values.length ? [...root.querySelectorAll(values.map((v) => `${within}[${attribute}~="${v}"]`).join())] : [];
  if (!k) return having("data-l", words(l));
  const isSlot = root.querySelector(`.ez-slot[data-k="${k}"]`);
  // A slot is also linked to what needs it and what overwrites it. That does not make two slots relatives.
  const isOtherSlot = (each) => isSlot && each.matches(".ez-slot") && each.dataset.k !== k;
  const relatives = having("data-k", words(k)).filter((each) => !isOtherSlot(each));
  const lines = new Set(relatives.filter((each) => !each.matches(".ez-fold")).flatMap((each) => words(each.dataset.l)));
  return [...relatives, ...having("data-l", [...lines], ":is(.ez-source > *, .ez-profile > *, .ez-node:not([data-k]))")];
}

function withEdges(elements) {
  const edgesAt = (node) => [...node.ownerSVGElement.querySelectorAll(`[data-ends~="${node.dataset.i}"]`)];
  return [...elements, ...elements.filter((each) => each.matches(".ez-node")).flatMap(edgesAt)];
}

/** Gives the class `name` to `elements`, and to nothing else in the report. */
function mark(root, name, elements) {
  for (const old of root.querySelectorAll(`.${name}`)) old.classList.remove(name);
  for (const each of elements) each.classList.add(name);
}

function makeSelection(root, onSelect) {
  let chosen = null;
  let subject = {};

  /** `about` has the `k` and `l` of a dataset; `source` is the element that was picked, if there is one. */
  function select(about, source = null) {
    [subject, chosen] = [about, source];
    onSelect(about, source);
    relight();
    for (const view of root.querySelectorAll(".ez-view")) if (!view.contains(source)) showLit(view);
  }
  function relight() {
    mark(root, "ez-lit", withEdges(relativesOf(root, subject)));
    mark(root, "ez-chosen", chosen ? [chosen] : []);
  }
  function showLit(view) {
    const lit = view.querySelector(".ez-lit:is(.ez-adjoint, .ez-tangent)") ?? view.querySelector(".ez-lit:not(.ez-check, path, u)");
    if (lit?.checkVisibility()) lit.dispatchEvent(new Event("ez-reveal", { bubbles: true }));
  }
  /** Moves the selection through the linked elements of `container`. */
  function move(container, by) {
    const all = [...container.querySelectorAll(LINKED)].filter((each) => each.checkVisibility() && !each.matches("u"));
    const from = all.indexOf(chosen?.matches("u") ? chosen.parentElement : chosen);
    const next = from < 0 ? container.querySelector(".ez-lit:not(path, u)") ?? all[0] : all[from + by];
    if (!next) return;
    select(next.dataset, next);
    next.dispatchEvent(new Event("ez-reveal", { bubbles: true }));
  }
  function browsable(container) {
    container.tabIndex = 0;
    onKeys(container, { ArrowDown: () => move(container, 1), ArrowUp: () => move(container, -1) });
  }

  let pointed = null;
  root.addEventListener("pointerover", (event) => {
    const target = event.target.closest(LINKED);
    if (target !== pointed) mark(root, "ez-near", target ? withEdges(relativesOf(root, target.dataset)) : []);
    pointed = target;
  });
  root.addEventListener("pointerleave", () => mark(root, "ez-near", [], (pointed = null)));
  root.addEventListener("click", (event) => {
    const target = event.target.closest(LINKED);
    if (target) select(target.dataset, target.closest(".ez-why") ? null : target);
  });
  root.addEventListener("ez-reveal", (event) => reveal(event.target));
  onKeys(root, { Escape: () => select({}) });
  for (const scroller of root.querySelectorAll(".ez-scroll")) if (scroller.querySelector(LINKED)) browsable(scroller);
  return { select, relight, showLit, browsable, chosen: () => chosen, subject: () => subject };
}
