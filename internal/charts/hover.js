(() => {
  const box = document.body.appendChild(Object.assign(document.createElement("div"), { id: "hover", role: "status", hidden: true }));

  const line = (text, value, keyClass) => {
    const row = document.createElement("div");
    if (keyClass) row.appendChild(document.createElement("i")).className = keyClass;
    row.append(text);
    if (value) row.appendChild(document.createElement("b")).textContent = value;
    return row;
  };

  // A value that repeats the one before it is left out of the list.
  const readings = (plot, index) => [...plot.querySelectorAll("data")].flatMap((series) => {
    const values = series.value.split("|");
    if (index >= values.length) return [];
    return line(series.dataset.name, values.slice(0, index + 1).findLast(Boolean), series.dataset.class);
  });

  const clock = (seconds, origin) => {
    if (origin) return new Date(Math.round(1000 * (+origin + seconds))).toISOString().slice(11, 23).replace(/\.?0*$/, "");
    const round = (x) => +x.toFixed(3);
    if ((seconds = round(seconds)) < 120) return seconds + "s";
    const parts = [[Math.floor(seconds / 3600), "h"], [Math.floor(seconds / 60) % 60, "m"], [round(seconds % 60), "s"]];
    return parts.filter(([count]) => count).map((part) => part.join("")).join("");
  };

  const inStrip = (plot, share) => {
    const rows = plot.closest(".rows"), step = +plot.dataset.step;
    const index = Math.floor(share * rows.dataset.end / step), from = index * step, until = from + step;
    const events = [...rows.querySelectorAll(".events data")]
      .filter(({ dataset: e }) => e.from < until - 1e-9 && (e.from >= from - 1e-9 || e.until > from + 1e-9));
    const scope = plot.closest("section") ?? document.body;
    scope.classList.add("pointed");
    scope.style.setProperty("--cursor", 100 * share + "%");
    box.className = plot.parentElement.className.replace("strip", "");
    return [
      line(`${plot.dataset.name}, ${clock(from, rows.dataset.origin)} to ${clock(until, rows.dataset.origin)}`), ...readings(plot, index),
      ...[...new Set(events.map((event) => event.value))].map((label) => line(label)),
    ];
  };

  const atStop = (plot, share) => {
    const stops = plot.dataset.stops.split("|"), index = Math.floor(share * (stops.length));
    return [line(stops[index]), ...readings(plot, index)];
  };

  const describe = (target, x) => {
    if (target.dataset.hover) return target.dataset.hover.split("\n").filter(Boolean).map((text) => line(text));
    const { left, width } = target.getBoundingClientRect(), share = Math.min(Math.max((x - left) / width, 0), 0.99999);
    return target.dataset.step ? inStrip(target, share) : atStop(target, share);
  };

  const hide = () => {
    box.hidden = true;
    document.querySelector(".pointed")?.classList.remove("pointed");
  };

  const show = (target, x, y) => {
    hide();
    if (!target) return;
    box.replaceChildren(...describe(target, x));
    box.hidden = false;
    box.style.left = 0;
    const { width, height } = box.getBoundingClientRect();
    box.style.left = Math.max(4, x + width + 20 < document.documentElement.clientWidth ? x + 14 : x - width - 14) + "px";
    box.style.top = (y > height + 20 ? y - height - 14 : y + 18) + "px";
  };

  // The keyboard's place is a step of a strip, a stop of a line chart, or one of a chart's bars, cells or points.
  let place = 0, typing = false;

  const showPlace = (chart, reveal) => {
    const { step, stops } = chart.dataset, items = chart.querySelectorAll("[data-hover]");
    const across = step ? chart.closest(".rows").dataset.end / step : stops?.split("|").length ?? items.length;
    const count = step ? Math.min(Math.ceil(across), chart.querySelector("data").value.split("|").length) : across;
    place = Math.max(0, Math.min(place, count - 1));
    const target = step || stops ? chart : items[place];
    if (!target) return;
    if (reveal) target.scrollIntoView({ block: "nearest", inline: "nearest" });
    const { left, top, width } = target.getBoundingClientRect();
    show(target, left + width * (target === chart ? (place + 0.5) / across : 0.5), top);
  };

  const focused = () => document.activeElement?.closest(".chart [tabindex]");
  const moves = { ArrowLeft: -1, ArrowRight: 1, Home: -Infinity, End: Infinity };

  addEventListener("keydown", (event) => {
    typing = event.key !== "Escape";
    if (!typing) hide();
    if (!focused() || !(event.key in moves) || event.altKey || event.metaKey) return;
    event.preventDefault();
    place += moves[event.key] * (event.shiftKey ? 10 : 1);
    showPlace(focused(), true);
  });

  // The place is kept from strip to strip, so that Tab compares the policies at one time.
  const follow = () => (typing && focused() ? showPlace(focused()) : hide());
  const point = (event) => {
    typing = false;
    show(event.target.closest?.("[data-hover], [data-step], [data-stops]"), event.clientX, event.clientY);
  };

  addEventListener("pointermove", point);
  addEventListener("pointerdown", point);
  addEventListener("focusin", () => typing && follow());
  addEventListener("focusout", () => typing && hide());
  addEventListener("scroll", follow, true);
})();
