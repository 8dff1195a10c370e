// The time line: playing, seeking, and selecting a span by dragging across a plot.
const DRAG_PX = 4;
const charts = byId("charts");
let playing = null; // the wall time at which step 0 would have been shown
let dragged = null;

const hz = () => Number(byId("step").dataset.hz);
const duration = () => (Number(byId("step").max) + 1) / hz();
const percent = (seconds) => `${(100 * seconds) / duration()}%`;

function readSpan() {
  view.span_s = ["from", "to"].map((id) => Number(byId(id)?.value ?? 0));
}

function setPlaying(on) {
  const step = byId("step");
  if (on && step.value === step.max) step.value = 0;
  playing = on ? performance.now() - (1000 * step.value) / hz() : null;
}

addEventListener("beforeframe", () => {
  const step = byId("step");
  if (!step) return;
  if (playing !== null) step.value = Math.floor(((performance.now() - playing) * hz()) / 1000);
  if (step.value === step.max) playing = null;
  view.step = Number(step.value);
  readSpan();
  const label = playing === null ? "Play" : "Pause";
  if (byId("play").textContent !== label) byId("play").textContent = label;
  byId("time").value = `${(view.step / hz()).toFixed(2)} of ${duration().toFixed(2)} s`;
  charts.style.setProperty("--played", percent((view.step + 0.5) / hz()));
  charts.style.setProperty("--from", percent(Math.min(...view.span_s)));
  charts.style.setProperty("--to", percent(Math.max(...view.span_s)));
});

addEventListener("click", ({ target }) => target.id === "play" && setPlaying(playing === null));
addEventListener("input", ({ target }) => (target.id === "step" ? setPlaying(false) : readSpan()));
byId("choice").onchange = ({ target }) => {
  [playing, view.step] = [null, 0];
  send("choose", target.value);
};

charts.onpointerdown = (event) => {
  const box = event.target.closest("svg")?.getBoundingClientRect();
  if (!box) return;
  dragged = { box, x: event.clientX };
  charts.setPointerCapture(event.pointerId);
  charts.onpointermove(event);
};
charts.onpointermove = ({ clientX }) => {
  if (!dragged) return;
  const seconds = (x) => duration() * Math.min(Math.max((x - dragged.box.left) / dragged.box.width, 0), 1);
  [playing, byId("step").value] = [null, Math.floor(seconds(clientX) * hz())];
  if (Math.abs(clientX - dragged.x) > DRAG_PX && byId("from")) {
    byId("from").value = seconds(Math.min(clientX, dragged.x)).toFixed(2);
    byId("to").value = seconds(Math.max(clientX, dragged.x)).toFixed(2);
    readSpan();
  }
};
charts.onlostpointercapture = () => (dragged = null);
