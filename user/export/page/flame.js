// The call tree as a flame graph with its root on top.

class FlameGraph {
  constructor(onChoose) {
    this.canvas = $("flame");
    this.frames = FlameGraph.makeFrames(data.paths);
    this.root = this.zoom = this.frames[0];
    this.marks = new Map(data.parts[0].rows.map((row) => [data.regions[row.id], row.marks]));
    this.boxes = [];
    addTips(this.canvas, (x, y) => this.describe(this.frameAt(x, y)));
    this.canvas.onclick = (event) => {
      const frame = this.frameAt(event.offsetX, event.offsetY);
      if (!frame) return;
      this.zoomTo(frame);
      onChoose(plainName(frame.region));
    };
    $("flame-reset").onclick = () => this.zoomTo(this.root);
    $("flame-box").onscroll = () => this.draw();
  }

  // `end` is the index after a frame's last descendant, so that a narrow one is passed at once.
  static makeFrames(paths) {
    const root = { region: { label: "all" }, depth: 0, start: 0, total: 0, filled: 0 };
    const frames = [root];
    const open = [root];
    for (let i = 0; i < paths.length; i += 5) {
      const [id, depth, calls, own, total] = paths.slice(i, i + 5);
      while (open.length > depth + 1) open.pop().end = frames.length;
      const parent = open[depth];
      const start = parent.start + parent.filled;
      parent.filled += total;
      open.push({ region: data.regions[id], depth: depth + 1, calls, own, total, start, filled: 0 });
      frames.push(open.at(-1));
    }
    for (const frame of open) frame.end = frames.length;
    root.total = root.filled;
    return frames;
  }

  zoomTo(frame) {
    this.zoom = frame;
    $("flame-reset").disabled = frame === this.root;
    this.draw();
  }

  frameAt(x, y) {
    const depth = Math.floor((y + $("flame-box").scrollTop) / ROW_HEIGHT);
    return this.boxes.find((box) => box.frame.depth === depth && x >= box.left && x < box.right)?.frame;
  }

  describe(frame) {
    if (!frame) return null;
    const share = formatPercent(frame.total / this.root.total);
    return [
      frame.region.label,
      `${formatDuration(frame.total)} inclusive, ${share} of all`,
      frame !== this.root && `${formatDuration(frame.own)} exclusive, ${formatCalls(frame.calls)}`,
      this.marks.get(frame.region) && `In all its calls: ${this.marks.get(frame.region)}`,
    ];
  }

  layOut(width) {
    const xOf = (ns) => clamp(((ns - this.zoom.start) / this.zoom.total) * width, 0, width);
    this.boxes = [];
    for (let i = 0; i < this.frames.length; ) {
      const frame = this.frames[i];
      const box = { frame, left: xOf(frame.start), right: xOf(frame.start + frame.total) };
      const seen = box.right - box.left >= 0.5;
      if (seen) this.boxes.push(box);
      i = seen ? i + 1 : frame.end;
    }
  }

  draw() {
    this.layOut(this.canvas.clientWidth);
    const depths = this.boxes.reduce((most, box) => Math.max(most, box.frame.depth + 1), 1);
    const { pen, height, top } = startScrolledDrawing(this.canvas, depths * ROW_HEIGHT);
    for (const { frame, left, right } of this.boxes) {
      const y = frame.depth * ROW_HEIGHT - top;
      if (y < -ROW_HEIGHT || y > height) continue;
      const texts = () => [frame.region.label, formatDuration(frame.total)];
      const strength = frame.depth < this.zoom.depth ? 0.6 : 1;
      drawBox(pen, plainName(frame.region), texts, left, y, right - left, strength);
    }
  }
}
