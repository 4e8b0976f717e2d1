// MkDocs' own search runs in a web worker, which browsers refuse to a page that is opened from disk.
"use strict";

const MOST_RESULTS = 100, EXCERPT = 240;

// The sections that have every word, also as part of a name. Those with the words in a short title
// come first.
function search(words) {
  const found = [];
  for (const entry of entries.filter((each) => each.location.includes("#"))) {
    const title = entry.title.toLowerCase(), text = entry.text.toLowerCase();
    if (!words.every((word) => title.includes(word) || text.includes(word))) continue;
    const named = words.filter((word) => title.includes(word)).join("").length / title.length;
    const mentions = words.reduce((sum, word) => sum + text.split(word).length - 1, 0);
    found.push({ ...entry, named, mentions, start: Math.max(0, text.indexOf(words[0]) - 60) });
  }
  return found.sort((a, b) => b.named - a.named || b.mentions - a.mentions);
}

function add(parent, tag, properties) {
  return parent.appendChild(Object.assign(document.createElement(tag), properties));
}

const query = new URLSearchParams(location.search).get("q") ?? "";
const words = query.toLowerCase().split(/[\s(),]+/).filter(Boolean);
const found = words.length ? search(words) : [];
const results = document.getElementById("results");
add(results, "p", { textContent: `Sections with “${query}”: ${found.length}` });
for (const { location, title, text, start } of found.slice(0, MOST_RESULTS)) {
  const page = entries.find((each) => each.location === location.split("#")[0]);
  add(add(results, "h3"), "a", { href: location, textContent: `${title} (${page.title})` });
  add(results, "p", { textContent: (start ? "…" : "") + text.slice(start, start + EXCERPT) });
}
