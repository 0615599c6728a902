// The "why?" panel. It only lays out facts and follows their links; the engine found them.

const CHAIN_ENDS = 6; // A longer chain shows this many steps at each end.

function makeWhy(root, { facts, notes, costs = {} }) {
  const panel = root.querySelector(".ez-why");
  const invitation = [...panel.childNodes];
  const faint = (text) => element("span", { class: "ez-faint" }, text);
  const chip = (key) =>
    element("button", { type: "button", class: `ez-${facts[key].kind}`, "data-k": key }, facts[key].name);
  const row = (label, ...content) => [element("dt", {}, label), element("dd", {}, ...content)];
  const maths = (text) => typeset(text, "ez-maths");

  const rules = (indices) => indices.length > 0 && row(indices.length > 1 ? "Rules" : "Rule", indices.map((index) => maths(notes[index][1])));

  const isActive = (key) => ["active", "per-lane"].includes(facts[key]?.kind);

  /** Follows `direction` from `key`: each link is [how, the next key or null]. */
  function chain(key, direction, onlyVariables) {
    const steps = [];
    for (let at = key; at !== null && facts[at]?.[direction]; at = facts[at][direction][1]) {
      const isEnd = facts[at][direction][1] === null;
      if (onlyVariables && (steps.at(-1)?.textContent === facts[at].name || !(facts[at].variable || isEnd))) continue;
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

  const chains = (key, onlyVariables) =>
    [["from", "From an input"], ["to", "To the output"]].flatMap(([direction, label]) => {
      const steps = chain(key, direction, onlyVariables);
      return steps.length ? row(label, steps) : [];
    });
  const details = (fact) => fact.rows.flatMap(([label, text, other]) => row(label, other in facts && [chip(other), " "], typeset(text)));
  const verdict = (fact) => fact?.verdict && element("span", { class: `ez-badge ez-${fact.kind}` }, fact.verdict);

  function aboutThing(key, note) {
    const fact = facts[key] ?? { name: "This line", rows: [] };
    const ownRule = note?.[0] === "Rule";
    const [title, inIr] = fact.variable ? [fact.name, fact.text] : [fact.text ?? fact.name];
    return [
      element(
        "h4",
        {},
        element("code", {}, title),
        verdict(fact),
        fact.where && faint(fact.where),
        inIr !== title && inIr && element("code", { class: "ez-faint" }, inIr),
      ),
      element(
        "dl",
        {},
        note && row(note[0], ownRule ? maths(note[1]) : typeset(note[1])),
        !ownRule && rules(fact.rules ?? []),
        key in facts && chains(key, fact.variable),
        details(fact),
      ),
    ];
  }

  /** A line is explained by its chief value: the last that is active and a variable's, as far as there is one. */
  function aboutLine(line, dissolved) {
    const keys = Object.keys(facts).filter((key) => facts[key].line === line && facts[key].verdict && facts[key].verdict !== "check");
    const [saved, values] = [true, false].map((wanted) => keys.filter((key) => (facts[key].kind === "saved") === wanted));
    const rank = (key) => 4 * isActive(key) + 2 * Boolean(facts[key].to) + Boolean(facts[key].variable);
    const chief = values.toSorted((a, b) => rank(a) - rank(b)).at(-1);
    const variables = [...new Map(values.filter((key) => facts[key].variable).map((key) => [facts[key].name, key])).values()];
    const chips = (label, some) => some.length > 0 && row(label, some.map((key) => [chip(key), " "]));
    const text = root.querySelector(`.ez-source > [data-l="${line}"]`);
    return [
      element("h4", {}, `Line ${line.split(":")[1]}`,
        text && element("code", {}, codeOf(text).trim()), verdict(facts[chief])),
      dissolved && element("p", {}, element("code", {}, dissolved),
        " has no value of its own here: it is a constant, or another name for a value, or the optimiser split it up."),
      keys.length === 0 && !dissolved && !costs[line] && faint("It computes no value of its own: it only names or passes one, or the optimiser merged or removed it."),
      element(
        "dl",
        {},
        chips("Variables", variables),
        chief && (isActive(chief) && facts[chief].from ? chains(chief, true) : details(facts[chief])),
        chips("On the tape", saved),
        rules([...new Set(keys.flatMap((key) => facts[key].rules ?? []))]),
      ),
      !dissolved && costs[line] && element("dl", { class: "ez-cost" }, costs[line].map(([label, text]) => row(label, typeset(text)))),
    ];
  }

  // To start with, each of the user's variables is on offer: its last active value, or else its last.
  const variables = new Map();
  for (const [key, { name, variable }] of Object.entries(facts)) {
    if (variable && (isActive(key) || !isActive(variables.get(name)))) variables.set(name, key);
  }
  invitation.push(element("p", {}, [...variables.values()].slice(0, 24).map((key) => [chip(key), " "])));
  panel.append(...invitation);
  return ({ k, l, n, v }, source) => {
    const isFold = source?.matches(".ez-fold");
    const content =
      k && !isFold ? aboutThing(words(k)[0], notes[n]) : l && !isFold ? aboutLine(words(l)[0], v) : invitation;
    const hadFocus = panel.contains(document.activeElement);
    panel.replaceChildren(...content.filter(Boolean));
    panel.scrollTop = 0;
    if (hadFocus) panel.focus({ preventScroll: true });
  };
}
