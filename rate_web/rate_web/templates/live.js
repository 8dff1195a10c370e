// Each key is one bounded step, as in the terminal, so the arm stops as soon as the keys do.
const REPEAT_AFTER_MS = 400, REPEAT_MS = 50;
const buttons = new Map([...document.querySelectorAll("[data-key]")].map((button) => [button.dataset.key, button]));
const keyOf = (event) => (event.key === "Tab" ? "\t" : event.key);
let repeating;

function press(key) {
  if (key === " " || !document.hidden) send("key", key);
}

function letGo() {
  clearTimeout(repeating);
}

function hold(key, delayMs) {
  press(key);
  repeating = setTimeout(hold, delayMs, key, REPEAT_MS);
}

for (const [key, button] of buttons) {
  if (!("repeats" in button.dataset)) {
    button[key === " " ? "onpointerdown" : "onclick"] = () => press(key);
    continue;
  }
  button.onpointerdown = (event) => {
    letGo();
    if (event.button === 0) hold(key, REPEAT_AFTER_MS);
  };
  button.onpointerleave = letGo;
}
buttons.get(" ").onclick = () => press(" ");
for (const event of ["pointerup", "pointercancel", "contextmenu", "blur", "visibilitychange"]) addEventListener(event, letGo);

addEventListener("keydown", (event) => {
  const key = keyOf(event), button = buttons.get(key);
  if (key === " ") letGo();
  else if (!button || event.ctrlKey || event.altKey || event.metaKey) return;
  event.preventDefault();
  if (!event.repeat || "repeats" in button.dataset) press(key);
});
// Space would otherwise also click whichever button has the focus.
addEventListener("keyup", (event) => event.key === " " && event.preventDefault());
