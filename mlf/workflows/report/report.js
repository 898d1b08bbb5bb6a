// Sorts and filters the table of labels. Without scripts, the page is complete but static.
const section = document.getElementById("labels");
const body = section.querySelector("tbody");
const headings = [...section.querySelectorAll("thead th")];
const rows = [...body.rows];
const byName = new Intl.Collator(undefined, { numeric: true }).compare;

headings.forEach((heading, column) => {
  heading.addEventListener("click", () => {
    const now = heading.getAttribute("aria-sort");
    const ascending = now ? now === "descending" : column === 0;
    const compare = column === 0 ? byName : (a, b) => a - b;
    const keyed = rows.map((row) => [row.cells[column].textContent, row]);
    keyed.sort(([a], [b]) => (ascending ? compare(a, b) : compare(b, a)));
    body.replaceChildren(); // Moving rows one by one out of a long table is slow.
    body.append(...keyed.map(([, row]) => row));
    headings.forEach((other) => other.removeAttribute("aria-sort"));
    heading.setAttribute("aria-sort", ascending ? "ascending" : "descending");
  });
});

const search = section.querySelector("input");
search.parentElement.hidden = false;
search.addEventListener("input", () => {
  const wanted = search.value.trim().toLowerCase();
  for (const row of rows) row.hidden = !row.cells[0].textContent.toLowerCase().includes(wanted);
  const shown = rows.filter((row) => !row.hidden).length;
  section.querySelector("[role=status]").textContent = wanted && `${shown} of ${rows.length} shown.`;
});
