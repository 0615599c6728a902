// The source stays on the left. The other views take turns on the right, each with a tab.

function makeWorkspace(workspace, onShow) {
  const all = [...workspace.querySelectorAll(".ez-view")];
  const source = all.find((view) => view.querySelector(".ez-source"));
  const views = all.filter((view) => view !== source);
  const [primal, transformed] = views.filter((view) => view.ariaLabel.endsWith(" IR"));
  const roles = workspace.querySelector(".ez-roles");
  const tabs = views.map((view) => element("button", { type: "button", role: "tab", onclick: () => choose(view) }, view.ariaLabel));
  let current, picked;

  function show(chosen) {
    current = chosen;
    const left = chosen === transformed && pair.ariaPressed === "true" ? primal : source;
    workspace.classList.toggle("ez-paired", left !== source);
    for (const view of all) {
      view.hidden = view !== chosen && view !== left;
      view.classList.toggle("ez-left", view === left);
    }
    tabs.forEach((tab, index) => {
      tab.ariaSelected = views[index] === chosen;
      tab.tabIndex = views[index] === chosen ? 0 : -1;
    });
    if (chosen?.querySelector(".ez-code samp")) chosen.append(roles);
    if (chosen?.matches(".ez-listing")) chosen.querySelector(".ez-tools").append(...switchesFor(chosen));
    [left, chosen].filter(Boolean).forEach(onShow);
  }
  function choose(view) {
    picked = view;
    show(view);
  }
  function move(by) {
    const next = (views.indexOf(current) + by + views.length) % views.length;
    tabs[next].focus();
    choose(views[next]);
  }

  const flag = (name) => (on) => workspace.classList.toggle(name, on);
  const pair = toggle("Side by side", "Show the IR that this came from in place of the source", () => show(current));
  const checks = toggle("Checks", "Show run-time checks", flag("ez-checks"));
  const details = toggle("Attributes", "Show attributes and metadata", flag("ez-details"));
  const switchesFor = (view) =>
    [view === transformed && pair, view.querySelector(".ez-code > .ez-check") && checks, view.querySelector("small") && details]
      .filter(Boolean);

  const list = element("div", { role: "tablist" }, tabs);
  onKeys(list, { ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
  for (const view of views) view.role = "tabpanel";
  const bar = element("div", { class: "ez-tabs" }, list, toggle("⤢", "Use the full width", flag("ez-wide")));
  workspace.firstElementChild.replaceWith(bar, ...all);
  return {
    chosenTitle: () => picked?.ariaLabel,
    open: (title) => show(views.find((view) => view.ariaLabel === title) ?? views[0]),
  };
}
