const all = (selector, within = document) => [...within.querySelectorAll(selector)];

// Tables: sorting by a column, and filtering the classes by name.

const byName = new Intl.Collator(undefined, { numeric: true }).compare;

function sortBy(heading) {
  const table = heading.closest("table");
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
  const rows = [...table.tBodies[0].rows];
  rows.sort((a, b) => compare(a.cells[column], b.cells[column]));
  table.tBodies[0].replaceChildren(...rows);
}

for (const button of all(".sortable th button")) {
  button.addEventListener("click", () => sortBy(button.parentElement));
}

document.getElementById("filter").addEventListener("input", (event) => {
  const wanted = event.target.value.toLowerCase();
  for (const name of all("#class-table .name, .curves span")) {
    name.parentElement.hidden = !name.textContent.toLowerCase().includes(wanted);
  }
});

// Galleries: filtering the cards by class and kind, and showing more.

function showCards(galleries) {
  const [name, kind] = ["class", "kind"].map((field) => galleries.querySelector(`[name=${field}]`)?.value);
  const isFiltered = Boolean(name || kind);
  for (const gallery of all(".gallery", galleries)) {
    const more = gallery.querySelector(".more");
    const showsExtras = isFiltered || !more;
    for (const card of all("figure", gallery)) {
      const fits = (!name || JSON.parse(card.dataset.classes).includes(name)) && (!kind || card.dataset.kind === kind);
      card.hidden = !fits || ("extra" in card.dataset && !showsExtras);
    }
    if (more) more.hidden = isFiltered;
    gallery.querySelector(".none").hidden = gallery.querySelector("figure:not([hidden])") !== null;
  }
}

for (const galleries of all(".galleries")) {
  galleries.addEventListener("change", () => showCards(galleries));
  for (const more of all(".more", galleries)) {
    more.addEventListener("click", () => {
      more.remove();
      showCards(galleries);
    });
  }
}

// The viewer: one card, enlarged.

const viewer = document.getElementById("viewer");
let enlarged = null;

function enlarge(card) {
  enlarged = card;
  const copy = card.cloneNode(true);
  for (const name of ["role", "tabindex", "title"]) copy.querySelector(".panels").removeAttribute(name);
  viewer.querySelector("figure").replaceWith(copy);
  if (!viewer.open) viewer.showModal();
}

function step(by) {
  const cards = all("figure:not([hidden]) .panels", enlarged.closest(".galleries")).map((each) => each.parentElement);
  enlarge(cards.at((cards.indexOf(enlarged) + by) % cards.length));
}

for (const panels of all(".panels")) {
  panels.addEventListener("click", () => enlarge(panels.parentElement));
  panels.addEventListener("keydown", (event) => {
    if (event.key !== "Enter" && event.key !== " ") return;
    event.preventDefault();
    enlarge(panels.parentElement);
  });
}

viewer.addEventListener("click", ({ target }) => {
  if (target === viewer || target.name === "close") viewer.close();
  if (target.name === "previous") step(-1);
  if (target.name === "next") step(1);
  if (target.name === "labels") target.setAttribute("aria-pressed", viewer.classList.toggle("bare"));
});
viewer.addEventListener("keydown", ({ key }) => {
  if (key === "ArrowLeft") step(-1);
  if (key === "ArrowRight") step(1);
});
