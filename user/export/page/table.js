// The sortable table of regions, and those of counters and values.

class RegionTable {
  static PAGE = 200;

  constructor(onChoose) {
    this.onChoose = onChoose;
    this.columns = RegionTable.makeColumns();
    this.order = { column: this.columns.find((column) => column.value === "weight"), sign: -1 };
    this.shown = RegionTable.PAGE;
    for (const part of data.parts) $("part").add(new Option(part.title));
    $("part").hidden = data.parts.length < 2;
    $("part").onchange = () => this.load();
    $("more").onclick = () => {
      this.shown *= 5;
      this.draw();
    };
  }

  static makeColumns() {
    const time = (title, value, estimate) => ({ title, value, estimate, format: formatDuration });
    return [
      { title: "Region", value: "label" },
      { title: "Calls", value: "estimated_calls", estimate: "sampled", format: formatCount },
      time("Inclusive", "estimated_inclusive_ns", "sampled"),
      time(data.cpu_time ? "Active" : "Exclusive", "weight", "estimated"),
      { title: "Share", value: "share", format: formatPercent },
      ...(data.cpu_time ? [time("Blocked", "blocked", "sampled")] : []),
      time("Mean", "mean_ns"),
      time("p99", "p99_ns"),
      time("Max", "max_ns"),
    ];
  }

  load() {
    const rows = data.parts[$("part").selectedIndex].rows;
    const total = rows.reduce((sum, row) => sum + (row.weight ?? 0), 0) || 1;
    for (const row of rows) {
      Object.assign(row, data.regions[row.id]);
      row.fields?.forEach((value, index) => (row[data.fields[index]] = value));
      row.share = row.weight === null ? null : row.weight / total;
      row.blocked = row.blocked_ns === null ? null : row.estimated_exclusive_ns - row.weight;
    }
    this.rows = rows.filter((row) => row.fields);
    this.statistics = rows.filter((row) => !row.fields);
    this.choose(this.rows.find((row) => row.id === this.chosen?.id) ?? this.rows[0]);
  }

  choose(row) {
    this.chosen = row;
    this.onChoose(row);
  }

  sortBy(column) {
    const first = column.format ? -1 : 1;
    this.order = { column, sign: column === this.order.column ? -this.order.sign : first };
    this.draw();
  }

  heading(column) {
    const cell = element("th", "", element("button", "", column.title));
    if (column === this.order.column) {
      cell.setAttribute("aria-sort", this.order.sign < 0 ? "descending" : "ascending");
    }
    cell.onclick = () => this.sortBy(column);
    return cell;
  }

  static nameCell(row) {
    const swatch = element("span", "swatch");
    const parts = [swatch, element("span", "name", row.label), element("span", "marks", row.marks)];
    const cell = element("td", "", element("div", "region", ...parts));
    swatch.style.background = colourOf(plainName(row));
    cell.title = [row.label, row.marks, row.module, row.file && `${row.file}:${row.line}`]
      .filter(Boolean)
      .join("\n");
    return cell;
  }

  static cell(row, column) {
    if (!column.format) return RegionTable.nameCell(row);
    const value = row[column.value];
    if (value === null) return element("td", "quiet", "–");
    if (row[column.estimate]) return element("td", "estimate", `~${column.format(value)}`);
    if (column.value === "max_ns" && row.sampled) return element("td", "", `≥${column.format(value)}`);
    const cell = element("td", column.value === "share" ? "share" : "", column.format(value));
    if (column.value === "share") cell.style.setProperty("--part", formatPercent(value));
    return cell;
  }

  line(row) {
    const cells = this.columns.map((column) => RegionTable.cell(row, column));
    const line = element("tr", row === this.chosen ? "chosen" : "", ...cells);
    line.onclick = () => this.choose(row);
    return line;
  }

  drawStatistics(rows) {
    const number = (value) => element("td", "", value === undefined ? "" : formatCount(value));
    const titles = ["Counter or value", "Count", "Sum", "Min", "Mean", "Max"];
    const line = (row) => {
      const numbers = [row.count, row.sum, row.min, row.mean, row.max].map(number);
      return element("tr", "", RegionTable.nameCell(row), ...numbers);
    };
    $("statistics").hidden = !rows.length;
    $("statistics").replaceChildren(
      element("thead", "", element("tr", "", ...titles.map((title) => element("th", "", title)))),
      element("tbody", "", ...rows.slice(0, this.shown).map(line)),
    );
  }

  draw() {
    const { column, sign } = this.order;
    const key = (row) => row[column.value] ?? sign * Infinity; // the unknown come last
    const rows = this.rows.filter((row) => isFound(row.label));
    const statistics = this.statistics.filter((row) => isFound(row.label));
    const body = element("tbody", "");
    rows.sort((a, b) => sign * ((key(a) > key(b)) - (key(a) < key(b))));
    for (const row of rows.slice(0, this.shown)) body.append(this.line(row));
    const headings = this.columns.map((each) => this.heading(each));
    $("table").replaceChildren(element("thead", "", element("tr", "", ...headings)), body);
    this.drawStatistics(statistics);
    const hidden = Math.max(rows.length, statistics.length) - this.shown;
    $("more").hidden = hidden <= 0;
    $("more").textContent = `${formatCount(hidden)} more`;
  }
}
