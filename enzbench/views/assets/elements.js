// Small tools that every view uses.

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

/** Runs `actions[key]` for a key pressed in `target`, and keeps that key, and no other, from the notebook. */
function onKeys(target, actions) {
  target.addEventListener("keydown", (event) => {
    const action = actions[(event.shiftKey && event.key.length > 1 ? "Shift+" : "") + event.key];
    if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
    event.stopPropagation();
    if (event.target.matches("select")) return;
    event.preventDefault();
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
