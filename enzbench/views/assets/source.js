// The source, in which each variable can be clicked.

const NAME = /(?<![\p{L}\p{N}_.])[\p{L}_][\p{L}\p{N}_]*(?:\.[\p{L}_][\p{L}\p{N}_]*)*/gu;
const plainName = (fact) => fact.name.replace("[ ]", "");

/** Of a variable's versions, the one on `line`, or else the nearest above it. An active one wins a tie. */
function versionAt(line, keys, facts) {
  const [file, number] = line.split(":");
  function distance(key) {
    const [itsFile, itsNumber] = facts[key].line?.split(":") ?? [];
    const above = itsFile === file ? number - itsNumber : -Number.MAX_SAFE_INTEGER;
    return (above >= 0 ? above : 1e6 - above) + (facts[key].kind === "constant" ? 0.5 : 0);
  }
  return keys.reduce((best, key) => (distance(key) <= distance(best) ? key : best));
}

const codeOf = (row) => row.textContent.slice(row.firstChild.textContent.length);

/** For each line, its top-level definition: a map from each name there to the line that first mentions it. */
function namesAround(rows) {
  const around = new Map();
  let names = new Map();
  for (const row of rows) {
    const isHeader = /^[\p{L}_]/u.test(codeOf(row));
    if (isHeader) names = new Map();
    for (const name of [...codeOf(row).matchAll(NAME)].flatMap(([path]) => [path, path.split(".")[0]])) {
      if (!names.has(name)) names.set(name, isHeader ? null : row.dataset.l);
    }
    around.set(row.dataset.l, names);
  }
  return around;
}

/** A variable leads to its value. One that the optimiser dissolved leads to the line that sets it, if any. */
function linkVariables(source, { facts, variables = [] }) {
  const declared = new Set(variables);
  const isVariable = (fact) => fact.variable || (fact.verdict && declared.has(plainName(fact)));
  const versions = Map.groupBy(Object.keys(facts).filter((key) => isVariable(facts[key])), (key) => plainName(facts[key]));
  const rows = [...source.querySelectorAll("[data-l]")];
  const around = namesAround(rows);
  function link(name, line) {
    const isNamesake = (names) => names !== around.get(line) && names?.has(name);
    const own = (versions.get(name) ?? []).filter((key) => !isNamesake(around.get(facts[key].line)));
    if (own.length === 0) return element("u", { "data-l": around.get(line).get(name) ?? line, "data-v": name }, name);
    const key = versionAt(line, own, facts);
    return element("u", { class: `ez-${facts[key].kind}`, "data-k": key, "data-l": facts[key].line }, name);
  }
  for (const row of rows) {
    for (const text of [...row.childNodes].filter((node) => node.nodeType === Node.TEXT_NODE)) {
      for (const { 0: path, index } of [...text.data.matchAll(NAME)].reverse()) {
        // The key of `params["w"]` is a string, and so a node of its own.
        const key = text.data.slice(index + path.length) === "[" && text.nextSibling?.textContent.match(/^["'](.*)["']$/);
        const entry = key && versions.has(`${path}["${key[1]}"]`) && `${path}["${key[1]}"]`;
        const name = entry ? path : [path, path.split(".")[0]].find((each) => versions.has(each) || declared.has(each));
        if (!name) continue;
        const word = text.splitText(index);
        word.splitText(name.length);
        const linked = link(entry || name, row.dataset.l);
        linked.textContent = name;
        word.replaceWith(linked);
      }
    }
  }
}

/** Scrolls `row` to the top of its listing, once there is one: a notebook may show its output late. */
function startAt(row) {
  const observer = new ResizeObserver(([{ target }]) => {
    if (!target.clientHeight) return;
    target.scrollTop = row.offsetTop;
    reveal(target.querySelector(":scope > .ez-lit") ?? row);
    observer.disconnect();
  });
  observer.observe(row.parentElement);
}

/** Keeps the rows of `other` level with the source's, while it is on show. */
function scrollTogether(source, other) {
  source.addEventListener("scroll", () => (other.scrollTop = source.scrollTop));
  other.addEventListener("scroll", () => {
    if (!other.clientHeight || !source.clientHeight) return;
    source.scrollTop = other.scrollTop;
    other.scrollTop = source.scrollTop; // The source may have come to its end first.
  });
  new ResizeObserver(() => (other.scrollTop = source.scrollTop)).observe(other);
}
