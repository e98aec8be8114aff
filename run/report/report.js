// The report's tabs, and its timeline with the board beside it. Times are nanoseconds.
// Names from the run reach the page only through textContent and fillText, so they stay text.

const [COMPUTE, START_UP, TRANSFER, INPUT] = [0, 1, 2, 3]; // Activity, in topology/slices.py
const [MUTED, TRACK] = ["#5d6b7a", "#f1f4f8"];
const MOST_ROWS = 256; // of CPUs, and of links
const FEW_LINKS = 8;
const AXIS = 22; // pixels
const NARROWEST = 100; // the shortest span that the timeline zooms to

const clamp = (value, low, high) => Math.min(Math.max(value, low), high);
const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

// A time in the unit that suits it: to three figures, or to the nearest `step`.
function duration(time, step) {
  const [size, unit] = [
    [1e9, "s"],
    [1e6, "ms"],
    [1e3, "µs"],
  ].find(([s]) => time >= s) ?? [1, "ns"];
  const digits = clamp(-Math.floor(Math.log10((step ?? time / 100) / size) + 1e-9), 0, 9);
  return time ? `${+(time / size).toFixed(digits)} ${unit}` : "0";
}

// The slices that run/report/timings.py packed, with `start`, `end`, `cause`, and each resource's `track`.
async function unpack(packed) {
  const bytes = Uint8Array.from(atob(packed), (letter) => letter.charCodeAt(0));
  const stream = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  const run = await new Response(stream).json();
  Object.assign(run, { start: [], end: [], cause: [], tracks: run.resources.map(() => []) });
  run.length.forEach((length, slice) => {
    run.cause[slice] = slice - run.back[slice];
    run.start[slice] = run.end[run.cause[slice]] ?? 0;
    run.end[slice] = run.start[slice] + length;
    run.tracks[run.resource[slice]].push(slice);
  });
  run.busy = run.tracks.map((track) => track.reduce((sum, slice) => sum + run.length[slice], 0));
  return run;
}

// The place in a track of the first slice that ends after `time`.
function search(run, track, time) {
  let [low, high] = [0, track.length];
  while (low < high) {
    const middle = (low + high) >> 1;
    if (run.end[track[middle]] > time) high = middle;
    else low = middle + 1;
  }
  return low;
}

// The slice that a resource has in hand at `time`, or else one within `reach` of it.
function sliceAt(run, resource, time, reach = 0) {
  const track = run.tracks[resource];
  const place = search(run, track, time);
  const [before, next] = [track[place - 1], track[place]];
  if (run.start[next] <= time + reach) return next;
  return run.end[before] > time - reach ? before : undefined;
}

// What a slice is and what it waited for, in lines of text.
function describe(run, slice, step) {
  const job = (s) => (run.jobNoun ? ` of ${run.jobNoun} ${run.job[s] + 1}` : "");
  const name = (s) => run.stages[run.stage[s]] + job(s);
  const place = (s) => run.resources[run.resource[s]];
  const receives = (s) => run.resource[s] === run.goal[s];
  const words = counted(run.amount[slice], "word");
  const message = `${words} for ${run.resources[run.goal[slice]]}`;
  const what = {
    [COMPUTE]: `${place(slice)} computes for ${counted(run.amount[slice], "cycle")}`,
    [START_UP]: `${place(slice)} ${receives(slice) ? `receives ${words}` : `starts a transfer of ${message}`}`,
    [TRANSFER]: `${place(slice)} carries ${message}`,
    [INPUT]: run.amount[slice]
      ? `The board takes in ${words} from outside`
      : `The next ${run.jobNoun} has yet to arrive`,
  }[run.activity[slice]];
  const cause = run.cause[slice];
  const event = {
    [COMPUTE]: "compute",
    [START_UP]: receives(cause) ? "receive" : "start a transfer for",
    [TRANSFER]: "deliver",
    [INPUT]: "take in",
  }[run.activity[cause]];
  const waited =
    cause < 0
      ? "Waited for nothing."
      : run.resource[cause] === run.resource[slice]
        ? `Waited for ${place(slice)} to ${run.activity[cause] === START_UP ? event : "finish"} ${name(cause)}.`
        : `Waited for ${place(cause)} to ${event} ${name(cause)}.`;
  const track = run.tracks[run.resource[slice]];
  const idle = run.start[slice] - (run.end[track[track.indexOf(slice) - 1]] ?? 0);
  return [
    name(slice),
    `${what}.`,
    `Takes ${duration(run.length[slice])}, from ${duration(run.start[slice], step)}.`,
    waited + (idle ? ` Until then, ${place(slice)} was idle for ${duration(idle)}.` : ""),
    ...(run.critical[slice] ? ["It is on the critical path."] : []),
  ].join("\n");
}

// The drawing of the board, which shows either its load or what it does at one moment.
class Board {
  constructor(element, run) {
    Object.assign(this, { element, run });
    this.nodes = [...element.querySelectorAll("[data-node]")];
    this.links = [...element.querySelectorAll("[data-link]")];
    [this.caption, this.button] = element.querySelectorAll("output, button");
    this.usual = this.caption.textContent;
    this.nodes.forEach((node, number) => {
      const own = this.links.filter((link) => run.links[link.dataset.link].includes(number));
      node.onpointerenter = () => own.forEach((link) => link.classList.add("near"));
      node.onpointerleave = () => own.forEach((link) => link.classList.remove("near"));
    });
  }

  // With no `time`, it shows the load.
  show(time, step) {
    const { run } = this;
    this.element.classList.toggle("moment", time !== undefined);
    this.button.hidden = time === undefined;
    this.caption.textContent = this.usual;
    if (time === undefined) return;
    const paint = (element, slice) => {
      element.style.setProperty("--now", run.colours[run.stage[slice]] ?? "");
      return element.classList.toggle("on", slice !== undefined);
    };
    const nodes = this.nodes.filter((node, number) => paint(node, sliceAt(run, number, time)));
    const links = this.links.filter((link) => {
      const there = run.nodes + 1 + 2 * link.dataset.link;
      return paint(link, sliceAt(run, there, time) ?? sliceAt(run, there + 1, time));
    });
    this.caption.textContent =
      `Busy at ${duration(time, step)}: ${nodes.length} of ${counted(run.nodes, "node")}` +
      (run.links.length ? `, ${links.length} of ${counted(run.links.length, "link")}` : "");
  }
}

class Timeline {
  constructor(viewer, run) {
    this.find = (selector) => viewer.querySelector(selector);
    Object.assign(this, { run, from: 0, span: run.until, canvas: this.find("canvas") });
    this.board = new Board(this.find(".board"), run);
    this.find(".still").hidden = true;
    viewer.querySelectorAll(".live").forEach((part) => (part.hidden = false));
    this.listen();
    new ResizeObserver(() => this.layOut()).observe(this.find(".controls"));
  }

  control(name) {
    return this.find(`[name="${name}"]`);
  }
  x(time) {
    return this.left + ((time - this.from) / this.span) * this.width;
  }
  time(x) {
    return this.from + clamp((x - this.left) / this.width, 0, 1) * this.span;
  }
  get pixel() {
    return this.span / this.width;
  }

  // Choose the rows, and give each its place.
  layOut() {
    const { run, canvas } = this;
    if (!canvas.clientWidth) return; // its tab is hidden
    const busiest = (list, most) =>
      [...list]
        .sort((a, b) => run.busy[b] - run.busy[a])
        .slice(0, most)
        .sort((a, b) => a - b);
    const all = [...run.resources.keys()];
    const lanes = all.slice(run.nodes + 1).filter((lane) => run.busy[lane]);
    const shown = busiest(lanes, this.control("links").checked ? MOST_ROWS : FEW_LINKS);
    const cpus = busiest(all.slice(0, run.nodes), MOST_ROWS);
    const part = (some, count, what) =>
      some.length < count ? `: the busiest ${some.length} of ${count} ${what}` : "";
    this.control("links").parentNode.hidden = lanes.length <= FEW_LINKS;
    this.rows = [];
    this.headings = [];
    let y = AXIS;
    for (const [heading, resources, pitch] of [
      ["CPUs" + part(cpus, run.nodes, "nodes"), cpus, clamp(Math.floor(400 / cpus.length), 4, 30)],
      [
        "Transfers" + part(shown, lanes.length, "link directions"),
        run.busy[run.nodes] ? [run.nodes, ...shown] : shown,
        14,
      ],
    ]) {
      if (!resources.length) continue;
      this.headings.push([heading, y + 11]);
      y += 20;
      resources.forEach((resource, number) => {
        const named = number % (pitch >= 11 ? 1 : 5) === 0;
        this.rows.push({ resource, y, pitch, named, height: pitch - (pitch > 8 ? 2 : 1) });
        y += pitch;
      });
    }
    [canvas.width, canvas.height] = [canvas.clientWidth * devicePixelRatio, y * devicePixelRatio];
    canvas.style.height = `${y}px`;
    this.pen = canvas.getContext("2d");
    this.pen.scale(devicePixelRatio, devicePixelRatio);
    Object.assign(this.pen, { font: "11px system-ui, sans-serif", textBaseline: "middle" });
    const widths = this.rows.map((row) => this.pen.measureText(run.resources[row.resource]).width);
    this.left = Math.ceil(Math.min(Math.max(...widths), canvas.clientWidth / 4)) + 8;
    this.width = canvas.clientWidth - this.left;
    this.control("moment").style.width = `${this.width}px`;
    this.draw();
  }

  draw() {
    const { pen, run } = this;
    const write = (text, x, y, textAlign, most) => {
      Object.assign(pen, { fillStyle: MUTED, globalAlpha: 1, textAlign });
      pen.fillText(text, x, y, most);
    };
    pen.clearRect(0, 0, this.left + this.width, this.canvas.clientHeight);
    const least = this.pixel * (this.from + this.span > 500 * this.span ? 100 : 66);
    const step = [1, 2, 5, 10]
      .map((n) => n * 10 ** Math.floor(Math.log10(least)))
      .find((s) => s >= least);
    for (
      let tick = Math.ceil(this.from / step) * step;
      tick <= this.from + this.span;
      tick += step
    ) {
      const label = duration(tick, step);
      write(
        label,
        Math.min(this.x(tick), this.left + this.width - pen.measureText(label).width / 2),
        8,
        "center",
      );
      pen.fillRect(Math.round(this.x(tick)), 16, 1, 5);
    }
    for (const [heading, y] of this.headings) write(heading, this.left, y, "left", this.width);
    for (const row of this.rows) {
      const name = run.resources[row.resource];
      const short = name.length > 22 ? `${name.slice(0, 21)}…` : name;
      if (row.named) write(short, this.left - 6, row.y + row.height / 2, "right", this.left - 6);
      this.drawRow(row);
    }
    this.control("range").textContent =
      (this.job === undefined ? "" : `${run.jobNoun} ${this.job + 1} · `) +
      [this.from, this.from + this.span]
        .map((time) => duration(time, this.span / 100))
        .join(" to ");
    this.point(this.moment);
  }

  // Wide slices are drawn one by one. Of narrow ones, a pixel shows the longest, paler if partly idle.
  drawRow({ resource, y, height }) {
    const { pen, run, left } = this;
    const fill = (fillStyle, globalAlpha, x, width) => {
      Object.assign(pen, { fillStyle, globalAlpha });
      pen.fillRect(x, y, width, height);
    };
    const onlyCritical = this.control("critical").checked;
    const strength = (slice) =>
      (onlyCritical && !run.critical[slice]) || (this.job ?? run.job[slice]) !== run.job[slice]
        ? 0.15
        : 1;
    fill(TRACK, 1, left, this.width);
    const pixels = new Map();
    const track = run.tracks[resource];
    for (const slice of track.slice(
      search(run, track, this.from),
      search(run, track, this.from + this.span) + 1,
    )) {
      const [from, to] = [
        Math.max(this.x(run.start[slice]), left),
        Math.min(this.x(run.end[slice]), left + this.width),
      ];
      if (to - from < 3) {
        for (let x = Math.floor(from); x < to && from <= to; x++) {
          const pixel = pixels.get(x) ?? pixels.set(x, { cover: 0, weight: -1 }).get(x);
          const cover = Math.min(to, x + 1) - Math.max(from, x);
          pixel.cover += cover;
          if (cover + strength(slice) > pixel.weight)
            Object.assign(pixel, { slice, weight: cover + strength(slice) });
        }
        continue;
      }
      fill(
        run.colours[run.stage[slice]],
        strength(slice),
        from,
        to - from - (to - from > 6 ? 0.7 : 0),
      );
      const name = run.stages[run.stage[slice]];
      if (height >= 12 && to - from > 30 && to - from > pen.measureText(name).width + 8) {
        Object.assign(pen, { fillStyle: "#fff", globalAlpha: 1, textAlign: "left" });
        pen.fillText(name, from + 4, y + height / 2 + 0.5);
      }
    }
    for (const [x, { slice, cover }] of pixels) {
      fill(run.colours[run.stage[slice]], strength(slice) * Math.min(0.35 + 0.65 * cover, 1), x, 1);
    }
  }

  // Put the cursor and the board at a moment, and explain the slice that `row` has there.
  point(time, row) {
    const { run } = this;
    const place = (element, box) => {
      element.hidden = !box;
      for (const side in box) element.style[side] = `${box[side]}px`;
    };
    const outline = (slice) => {
      const own = this.rows.find(({ resource }) => resource === run.resource[slice]);
      const [left, right] = [
        Math.max(this.x(run.start[slice]), this.left),
        Math.min(this.x(run.end[slice]), this.left + this.width),
      ];
      return own && left <= right
        ? { left, width: Math.max(right - left, 1), top: own.y, height: own.height }
        : undefined;
    };
    const inView = time >= this.from && time <= this.from + this.span;
    this.moment = time;
    this.slice = row && sliceAt(run, row.resource, time, 2 * this.pixel);
    this.board.show(time, this.pixel);
    this.control("moment").value = time === undefined ? 0 : (1000 * (time - this.from)) / this.span;
    place(this.find(".cursor"), inView ? { left: this.x(time) } : undefined);
    place(this.find(".chosen"), outline(this.slice));
    place(this.find(".cause"), outline(run.cause[this.slice]));
    const tip = this.find(".tip");
    tip.hidden = !row;
    if (!row) return;
    tip.textContent =
      this.slice === undefined
        ? this.idleness(row.resource, time)
        : describe(run, this.slice, this.pixel);
    const left = clamp(
      this.x(time) - tip.offsetWidth / 2,
      0,
      this.left + this.width - tip.offsetWidth,
    );
    const fitsBelow =
      this.canvas.getBoundingClientRect().top + row.y + tip.offsetHeight + 60 < innerHeight;
    place(tip, { left, top: fitsBelow ? row.y + row.pitch + 22 : row.y - tip.offsetHeight - 12 });
  }

  idleness(resource, time) {
    const track = this.run.tracks[resource];
    const next = track[search(this.run, track, time)];
    const rest =
      next === undefined
        ? "It does nothing more here."
        : `Next: ${describe(this.run, next, this.pixel)}`;
    return `${this.run.resources[resource]} is idle\n${rest}`;
  }

  // Show a `span` in which `time` lies at `x`.
  view(span, time = this.from + this.span / 2, x = this.x(time)) {
    this.span = clamp(span, Math.min(NARROWEST, this.run.until), this.run.until);
    this.from = clamp(time - (x - this.left) * this.pixel, 0, this.run.until - this.span);
    this.draw();
  }

  listen() {
    const { canvas, run } = this;
    const inward = (factor) => {
      const inView = this.moment >= this.from && this.moment <= this.from + this.span;
      this.view(this.span / factor, inView ? this.moment : undefined);
    };
    const pan = (share) => this.view(this.span, this.from + share * this.span, this.left);
    this.control("in").onclick = () => inward(2);
    this.control("out").onclick = () => inward(1 / 2);
    this.control("all").onclick = () => {
      this.job = undefined;
      this.view(run.until);
    };
    this.control("critical").onchange = this.control("links").onchange = () => this.layOut();
    this.control("moment").oninput = ({ target }) =>
      this.point(this.from + (this.span * target.value) / 1000);
    this.control("load").onclick = () => this.point();
    const keys = {
      "+": () => inward(2),
      "=": () => inward(2),
      "-": () => inward(1 / 2),
      ArrowLeft: () => pan(-0.1),
      ArrowRight: () => pan(0.1),
    };
    canvas.onkeydown = (event) => {
      if (!keys[event.key] || event.ctrlKey || event.metaKey || event.altKey) return;
      event.preventDefault();
      keys[event.key]();
    };
    canvas.onwheel = (event) => {
      const [across, down] = [event.deltaX, event.deltaY].map(
        (delta) => delta * (event.deltaMode ? 30 : 1),
      );
      if (Math.abs(across) > Math.abs(down)) pan(across / this.width);
      else if (down > 0 && this.span === run.until)
        return; // the page scrolls on
      else this.view(this.span * Math.exp(down / 400), this.time(event.offsetX));
      event.preventDefault();
    };

    // Each pointer that is down holds on to a time: one pans, and two zoom.
    const held = new Map();
    let dragged = false;
    const hover = ({ offsetX: x, offsetY: y }) =>
      this.point(
        this.time(x),
        this.rows.find((row) => y >= row.y && y < row.y + row.pitch),
      );
    canvas.onpointerdown = (event) => {
      canvas.setPointerCapture(event.pointerId);
      held.set(event.pointerId, { time: this.time(event.offsetX), x: event.offsetX });
      dragged = held.size > 1;
      hover(event);
    };
    canvas.onpointermove = (event) => {
      const own = held.get(event.pointerId);
      if (!own) return hover(event);
      dragged ||= Math.abs(event.offsetX - own.x) > 4;
      if (!dragged) return;
      own.x = event.offsetX;
      const [one, other] = held.values();
      const span = other
        ? Math.abs(((one.time - other.time) / (one.x - other.x)) * this.width)
        : this.span;
      this.view(span || this.span, one.time, one.x);
    };
    canvas.onpointerup = (event) => {
      held.delete(event.pointerId);
      if (dragged || !run.jobNoun) return;
      this.job = run.job[this.slice] === this.job ? undefined : run.job[this.slice];
      this.draw();
      hover(event);
    };
    canvas.onpointercancel = (event) => held.delete(event.pointerId);
    canvas.onpointerleave = (event) => event.pointerType === "mouse" && this.point(this.moment);
  }
}

for (const bar of document.querySelectorAll(".tabs")) {
  const [buttons, tabs] = [[...bar.children], document.querySelectorAll(".tab")];
  const choose = (chosen) =>
    buttons.forEach((button, number) => {
      button.setAttribute("aria-selected", button === chosen);
      tabs[number].hidden = button !== chosen;
    });
  buttons.forEach((button) => (button.onclick = () => choose(button)));
  bar.hidden = false;
  choose(buttons[0]);
}
for (const viewer of document.querySelectorAll(".viewer")) {
  unpack(viewer.dataset.run).then((run) => new Timeline(viewer, run));
}
