for (const button of document.querySelectorAll("thead button")) {
  button.addEventListener("click", () => {
    const head = button.parentElement;
    const body = head.closest("table").tBodies[0];
    const numeric = head.classList.contains("numbers");
    // Numbers start with the largest and words with A; a second press turns the order round.
    const before = head.getAttribute("aria-sort");
    const ascending = before ? before === "descending" : !numeric;
    for (const other of head.parentElement.cells) other.removeAttribute("aria-sort");
    head.setAttribute("aria-sort", ascending ? "ascending" : "descending");

    const words = new Intl.Collator("en", { numeric: true });
    const sign = ascending ? 1 : -1;
    const rows = [...body.rows].sort((first, second) => {
      const a = first.cells[head.cellIndex], b = second.cells[head.cellIndex];
      const x = a.dataset.order, y = b.dataset.order;
      if (x && y) return sign * (x - y);
      if (x || y) return x ? -1 : 1;
      return sign * words.compare(a.textContent, b.textContent);
    });
    body.append(...rows);
  });
}
