// The server draws every region as HTML. This asks for the next frame once the last is painted, and sends actions.
const FRAME_MS = 66; // any faster, and the browser takes too much of a small computer from the robot's nodes
const byId = (id) => document.getElementById(id);
const socket = new WebSocket(`ws://${location.host}/socket${location.search}`);
const view = { painted_ms: 0, azimuth: -0.9, elevation: 0.4 }; // goes with every request
let askedAt = 0;

function send(action, value = "") {
  if (socket.readyState === WebSocket.OPEN) socket.send(JSON.stringify({ action, value, ...view }));
}

function askForFrame() {
  askedAt = performance.now();
  dispatchEvent(new Event("beforeframe"));
  send("draw");
}

socket.onopen = askForFrame;
socket.onclose = () => {
  byId("closed").hidden = false;
  document.body.classList.add("closed");
};
socket.onmessage = async ({ data }) => {
  const { drawn_ms, regions } = JSON.parse(data);
  const parts = Object.entries(regions).map(([id, innerHTML]) => [id, Object.assign(document.createElement("div"), { innerHTML })]);
  await Promise.allSettled(parts.flatMap(([, part]) => [...part.querySelectorAll("img")].map((image) => image.decode())));
  for (const [id, part] of parts) byId(id).replaceChildren(...part.childNodes);
  // A hidden page gets no animation frames, so it asks for nothing more and its view goes stale.
  requestAnimationFrame(() => {
    view.painted_ms = drawn_ms;
    setTimeout(askForFrame, askedAt + FRAME_MS - performance.now());
  });
};

addEventListener("click", ({ target }) => {
  const button = target.closest("button[data-action]");
  if (button) send(button.dataset.action, button.value);
});

byId("robot").onpointerdown = (event) => byId("robot").setPointerCapture(event.pointerId);
byId("robot").onpointermove = (event) => {
  if (!event.buttons) return;
  view.azimuth -= event.movementX / 100;
  view.elevation = Math.min(Math.max(view.elevation + event.movementY / 100, 0), Math.PI / 2);
};
