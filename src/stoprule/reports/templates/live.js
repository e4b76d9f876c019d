// Keeps a page of `stoprule web` up to date, and sends its forms. Whatever the reader has typed, opened or focused stays.
const notice = document.getElementById("notice");
const LOST = "This page has lost `stoprule web`. If you have started that again, open its new address.";
let changes, isLoading, isDue;

function say(text, tone) {
  notice.textContent = text;
  notice.className = tone;
}

const hasTyping = (node) => [...(node.querySelectorAll?.("textarea") ?? [])].some((box) => box.value);
const nameOf = (node) => [node.nodeName, node.getAttribute?.("id"), node.getAttribute?.("action")].join();

function update(old, fresh) {
  if (old.isEqualNode(fresh) || old === notice || old.nodeName === "TEXTAREA") return;
  if (old.nodeType !== Node.ELEMENT_NODE) return void (old.nodeValue = fresh.nodeValue);
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || name === "aria-busy" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
  const unused = Map.groupBy([...old.childNodes].reverse(), nameOf);
  const nodes = [...fresh.childNodes].map((node) => {
    const match = unused.get(nameOf(node))?.pop();
    if (match) update(match, node);
    return match ?? node;
  });
  for (const node of [...unused.values()].flat()) if (!hasTyping(node)) node.remove();
  const wanted = new Set(nodes);
  let next = old.firstChild;
  for (const node of nodes) {
    while (next && !wanted.has(next)) next = next.nextSibling;
    if (node === next) next = next.nextSibling;
    else old.insertBefore(node, next);
  }
}

async function load() {
  if (isLoading) return void (isDue = true);
  [isLoading, isDue] = [true, false];
  try {
    const response = await fetch(location.href);
    const text = await response.text();
    if (!response.ok) return say(text, "bad");
    const fresh = new DOMParser().parseFromString(text, "text/html");
    const focused = document.activeElement;
    document.title = fresh.title;
    update(document.body, fresh.body);
    if (focused !== document.activeElement) focused?.focus({ preventScroll: true });
    if (notice.textContent === LOST) say("", "");
  } catch {
    say(LOST, "bad");
  } finally {
    isLoading = false;
    if (isDue) load();
  }
}

// A browser allows one site only six connections, so a hidden tab gives up its own.
function listen() {
  changes?.close();
  if (document.hidden) return;
  changes = new EventSource("/changes" + location.search);
  changes.onmessage = changes.onerror = load;
}

document.addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = event.target;
  const question = event.submitter?.dataset.confirm;
  if (form.ariaBusy || (question && !confirm(question))) return;
  form.ariaBusy = "true";
  try {
    const body = new URLSearchParams(new FormData(form, event.submitter));
    const response = await fetch(form.action, { method: "POST", body });
    say(await response.text(), response.ok ? "good" : "bad");
    if (response.ok) form.reset();
  } catch {
    say(LOST, "bad");
  }
  form.ariaBusy = null;
  load();
});

document.addEventListener("keydown", (event) => {
  if (event.key === "Enter" && (event.ctrlKey || event.metaKey)) event.target.form?.requestSubmit();
  if (event.key === "Escape") say("", "");
});
notice.addEventListener("click", () => getSelection().isCollapsed && say("", ""));
document.addEventListener("visibilitychange", listen);
listen();
