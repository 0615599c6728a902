// Without a script, each view is a <details>. With one, the views of a pane become its tabs.

/** A new element. Children that are strings become text, so nothing a user wrote is read as markup. */
function element(tag, attributes = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) made[name] = value;
    else if (value !== undefined) made.setAttribute(name, value);
  }
  made.append(...children.flat(2).filter((child) => child || child === 0));
  return made;
}

/** For HTML that the report's Python side has escaped and typeset. */
function typeset(html, className = "") {
  return Object.assign(document.createElement("span"), { className, innerHTML: html });
}

function button(text, title, onclick) {
  return element("button", { type: "button", title, "aria-label": title, onclick }, text);
}

function toggle(text, title, onchange) {
  const made = button(text, title, () => {
    const pressed = made.ariaPressed !== "true";
    made.ariaPressed = pressed;
    onchange(pressed);
  });
  made.ariaPressed = false;
  return made;
}

/** Runs `actions[key]` for a key pressed in `target`, and keeps that key from the notebook. */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const action = actions[(event.shiftKey && event.key.length > 1 ? "Shift+" : "") + event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select")) return;
    event.preventDefault();
    event.stopPropagation();
    action(event);
  });
}

/** Scrolls `target` into sight within its own view. The page stays where it is. */
function reveal(target) {
  const scroller = target.closest(".ez-scroll");
  if (!scroller) return;
  const [inner, outer] = [target.getBoundingClientRect(), scroller.getBoundingClientRect()];
  if (inner.top < outer.top || inner.bottom > outer.top + scroller.clientHeight) {
    scroller.scrollTop += inner.top - outer.top - Math.max(0, scroller.clientHeight - inner.height) / 3;
  }
}

function makeTabs(pane, onShow) {
  const folds = [...pane.children];
  const views = folds.map((fold) => fold.querySelector(".ez-view"));
  const tabs = folds.map((fold, index) =>
    element("button", { type: "button", role: "tab", onclick: () => show(index) }, fold.firstChild.textContent),
  );
  function show(chosen) {
    tabs.forEach((tab, index) => {
      tab.ariaSelected = index === chosen;
      tab.tabIndex = index === chosen ? 0 : -1;
      views[index].hidden = index !== chosen;
      views[index].role = "tabpanel";
      views[index].ariaLabel = tab.textContent;
    });
    onShow(views[chosen]);
  }
  function move(by) {
    const next = (tabs.indexOf(document.activeElement) + by + tabs.length) % tabs.length;
    tabs[next].focus();
    show(next);
  }
  const list = element("div", { role: "tablist" }, tabs);
  onKeys(list, { ArrowLeft: () => move(-1), ArrowRight: () => move(1) });
  const widen = toggle("⤢", "Use the full width", (wide) => pane.closest(".ez-row > *").classList.toggle("ez-wide", wide));
  const shared = pane.parentElement.children.length > 1;
  pane.replaceChildren(element("div", { class: "ez-tabs" }, list, shared && widen), ...views);
  show(Math.max(0, folds.findIndex((fold) => fold.open)));
}
