// Sorting and filtering of the class table.
const table = document.getElementById("class-table");
const rows = [...table.tBodies[0].rows];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(heading) {
  const column = heading.cellIndex;
  const firstOrder = column === 0 ? "ascending" : "descending";
  const secondOrder = column === 0 ? "descending" : "ascending";
  const order = heading.getAttribute("aria-sort") === firstOrder ? secondOrder : firstOrder;
  table.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
  heading.setAttribute("aria-sort", order);

  const sign = order === "ascending" ? 1 : -1;
  const compare = (a, b) => {
    if (column === 0) return sign * byName(a.textContent, b.textContent);
    const [x, y] = [a.dataset.key, b.dataset.key];
    return x && y ? sign * (x - y) : !x - !y; // undefined figures stay last
  };
  rows.sort((a, b) => compare(a.cells[column], b.cells[column]));
  table.tBodies[0].replaceChildren(...rows);
}

for (const button of table.querySelectorAll("button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

document.getElementById("filter").addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
});
