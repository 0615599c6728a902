// The "why?" panel. It only lays out facts and follows their links; the engine found them.

const CHAIN_ENDS = 6; // A longer chain shows this many steps at each end.

function makeWhy(root, { facts, notes }) {
  const panel = root.querySelector(".ez-why");
  const invitation = [...panel.childNodes];
  const faint = (text) => element("span", { class: "ez-faint" }, text);
  const chip = (key) =>
    element("button", { type: "button", class: `ez-${facts[key].kind}`, "data-k": key }, facts[key].name);
  const row = (label, ...content) => [element("dt", {}, label), element("dd", {}, ...content)];
  const maths = (text) => typeset(text, "ez-maths");

  const rules = (indices) => indices.length > 0 && row(indices.length > 1 ? "Rules" : "Rule", indices.map((index) => maths(notes[index][1])));

  /** Follows `direction` from `key`: each link is [how, the next key or null]. */
  function chain(key, direction) {
    const steps = [];
    for (let at = key; at !== null && facts[at]?.[direction]; at = facts[at][direction][1]) {
      const step = chip(at);
      step.title = `${facts[at].where ?? ""}: it ${facts[at][direction][0]}`;
      steps.push(step);
    }
    if (steps.length > 2 * CHAIN_ENDS + 1) {
      steps.splice(CHAIN_ENDS, steps.length - 2 * CHAIN_ENDS, faint(`${steps.length - 2 * CHAIN_ENDS} more`));
    }
    const pieces = steps.flatMap((step) => [faint(" → "), step]).slice(1);
    return direction === "from" ? pieces.reverse() : pieces;
  }

  function aboutThing(key, note) {
    const fact = facts[key] ?? { name: "This line", rows: [] };
    const ownRule = note?.[0] === "Rule";
    return [
      element(
        "h4",
        {},
        element("code", {}, fact.text ?? fact.name),
        fact.verdict && element("span", { class: `ez-badge ez-${fact.kind}` }, fact.verdict),
        fact.where && faint(fact.where),
      ),
      element(
        "dl",
        {},
        note && row(note[0], ownRule ? maths(note[1]) : typeset(note[1])),
        !ownRule && rules(fact.rules ?? []),
        fact.from && row("From an input", chain(key, "from")),
        fact.to && row("To the output", chain(key, "to")),
        fact.rows.flatMap(([label, text, other]) => row(label, other in facts && [chip(other), " "], typeset(text))),
      ),
    ];
  }

  function aboutLine(line, source) {
    const keys = Object.keys(facts).filter((key) => facts[key].line === line && facts[key].verdict !== "check");
    const verdicts = [...new Set(keys.map((key) => facts[key].verdict).filter(Boolean))].sort();
    const chips = (verdict) => keys.filter((key) => facts[key].verdict === verdict).map((key) => [chip(key), " "]);
    return [
      element("h4", {}, `Line ${line.split(":")[1]}`, source?.matches(".ez-source > *") &&
        element("code", {}, source.textContent.slice(source.firstChild.textContent.length).trim())),
      keys.length === 0 && faint("No operation comes from this line. The optimiser may have merged or removed it."),
      element(
        "dl",
        {},
        verdicts.flatMap((verdict) => row(verdict[0].toUpperCase() + verdict.slice(1), chips(verdict))),
        rules([...new Set(keys.flatMap((key) => facts[key].rules ?? []))]),
      ),
    ];
  }

  // To start with, each of the user's variables is on offer: its last active value, or else its last.
  const variables = new Map();
  const isActive = (key) => ["active", "per-lane"].includes(facts[key]?.kind);
  for (const [key, { name, variable }] of Object.entries(facts)) {
    if (variable && (isActive(key) || !isActive(variables.get(name)))) variables.set(name, key);
  }
  invitation.push(element("p", {}, [...variables.values()].slice(0, 24).map((key) => [chip(key), " "])));
  panel.append(...invitation);
  return ({ k, l, n }, source) => {
    const isFold = source?.matches(".ez-fold");
    const content =
      k && !isFold ? aboutThing(words(k)[0], notes[n]) : l && !isFold ? aboutLine(words(l)[0], source) : invitation;
    const hadFocus = panel.contains(document.activeElement);
    panel.replaceChildren(...content.filter(Boolean));
    panel.scrollTop = 0;
    if (hadFocus) panel.focus({ preventScroll: true });
  };
}
