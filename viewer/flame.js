// Zoom and search for the picture that src/export/flame/picture.c draws. That holds this text.
{
  const search = document.getElementById("search");
  const matches = document.getElementById("matches");
  const details = document.getElementById("details");
  const legend = matches.textContent;
  const hint = details.textContent;
  const frames = Array.from(document.getElementById("frames").children, (element) => ({
    element,
    name: element.lastElementChild.textContent,
    left: Number.parseFloat(element.getAttribute("x")),
    width: Number.parseFloat(element.getAttribute("width")),
    top: Number.parseFloat(element.getAttribute("y")),
  }));

  const holds = (outer, inner) => {
    const middle = inner.left + inner.width / 2;
    return outer.top >= inner.top && middle > outer.left && middle < outer.left + outer.width;
  };

  const zoom = (chosen) => {
    for (const frame of frames) {
      const isInside = holds(chosen, frame);
      const isBelow = !isInside && holds(frame, chosen);
      frame.element.classList.toggle("below", isBelow);
      frame.element.classList.toggle("away", !isInside && !isBelow);
      const scale = 100 / chosen.width;
      frame.element.setAttribute("x", `${isInside ? (frame.left - chosen.left) * scale : 0}%`);
      frame.element.setAttribute("width", `${isInside ? frame.width * scale : 100}%`);
    }
  };

  const matcher = (text) => {
    try {
      const pattern = new RegExp(text, "i");
      return (name) => name.includes(text) || pattern.test(name);
    } catch {
      return (name) => name.includes(text);
    }
  };

  // A frame comes before those above it, so a match on top of another is counted once.
  const find = () => {
    const isMatch = matcher(search.value);
    let outermost = null;
    let share = 0;
    for (const frame of frames) {
      const isFound = search.value !== "" && frame !== frames[0] && isMatch(frame.name);
      frame.element.classList.toggle("found", isFound);
      if (isFound && !(outermost && holds(outermost, frame))) {
        outermost = frame;
        share += frame.width;
      }
    }
    matches.textContent = search.value === "" ? legend : `${share.toFixed(1)}% matches`;
  };

  for (const frame of frames) {
    frame.element.addEventListener("click", () => zoom(frame));
    frame.element.addEventListener("mouseenter", () => {
      details.textContent = frame.element.firstElementChild.textContent;
    });
    frame.element.addEventListener("mouseleave", () => {
      details.textContent = hint;
    });
  }
  details.scrollIntoView({ block: "end" });
  search.addEventListener("input", find);
  document.addEventListener("keydown", (event) => {
    if (event.key === "Escape" && frames.length > 0) {
      zoom(frames[0]);
    } else if (event.key === "/" && event.target !== search) {
      event.preventDefault();
      search.focus();
    }
  });
}
