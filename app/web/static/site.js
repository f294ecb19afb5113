// Every page works without this. It keeps one up to date in place, so that
// focus, scrolling, a selection and what was unfolded all stay as they are.
"use strict";

const main = document.querySelector("main");

function copyAttributes(old, fresh) {
  for (const name of new Set([...old.getAttributeNames(), ...fresh.getAttributeNames()])) {
    const value = fresh.getAttribute(name);
    if (name === "open" || value === old.getAttribute(name)) continue;
    if (value === null) old.removeAttribute(name);
    else old.setAttribute(name, value);
  }
}

function update(old, fresh) {
  if (old.isEqualNode(fresh)) return;
  if (old.nodeType !== Node.ELEMENT_NODE) {
    old.nodeValue = fresh.nodeValue;
    return;
  }
  copyAttributes(old, fresh);
  const spare = [...old.childNodes];
  const children = [...fresh.childNodes].map((wanted) => {
    const at = spare.findIndex((node) => node.nodeName === wanted.nodeName && node.id === wanted.id);
    if (at < 0) return wanted;
    const [kept] = spare.splice(at, 1);
    update(kept, wanted);
    return kept;
  });
  spare.forEach((node) => node.remove());
  // Moving an element would take its focus, so text gives way to it instead.
  let next = old.firstChild;
  for (const child of children) {
    while (next && next !== child && next.nodeType === Node.TEXT_NODE && child.nodeType !== Node.TEXT_NODE) {
      const text = next;
      next = next.nextSibling;
      text.remove();
    }
    if (child === next) next = next.nextSibling;
    else old.insertBefore(child, next);
  }
}

// sameAs finds the element that had the focus, once its row has moved or its element shows another.
function sameAs(focused) {
  const href = focused.getAttribute("href"), row = focused.closest("[id]").id;
  const twins = (within) => [...within?.querySelectorAll("a") ?? []].filter((link) => link.getAttribute("href") === href);
  return () => {
    if (focused.isConnected && focused.getAttribute("href") === href && focused.closest("[id]").id === row) return focused;
    return twins(document.getElementById(row))[0] ?? twins(main)[0];
  };
}

function keepingFocus(change) {
  if (!main.contains(document.activeElement)) return change();
  const find = sameAs(document.activeElement);
  change();
  const found = find();
  if (found) found.focus({ preventScroll: true });
  else document.activeElement.blur(); // Enter must not follow a link that nobody chose
}

async function refresh() {
  const reply = await fetch(location.href, { signal: AbortSignal.timeout(15000) });
  if (reply.status === 401 || reply.status === 404) return location.reload();
  if (!reply.ok) throw new Error(reply.statusText);
  const page = new DOMParser().parseFromString(await reply.text(), "text/html");
  keepingFocus(() => update(main, page.querySelector("main")));
  document.title = page.title;
}

function showPulse(text, tone) {
  const pulse = document.getElementById("pulse");
  if (pulse.textContent !== text) pulse.textContent = text;
  pulse.className = "pulse " + tone;
}

// showLoss takes back the overview's verdict, which is no longer known to be true. The next refresh restores it.
function showLoss() {
  showPulse("Reconnecting…", "bad");
  const health = document.getElementById("health");
  if (!health || health.dataset.lost) return;
  health.dataset.lost = "true";
  health.className = "card health bad";
  health.querySelector(".verdict").innerHTML = `<svg class="icon bad" aria-hidden="true"><use href="#bad"/></svg>
    <div><h2>This page is out of date</h2><p>The server does not answer, or its database does not. Check that both run; the server's log says more.</p></div>`;
}

async function follow() {
  if (main.dataset.refresh) showPulse("Live", "good");
  while (main.dataset.refresh) {
    await new Promise((wake) => setTimeout(wake, Number(main.dataset.refresh)));
    if (document.hidden) continue;
    await refresh().then(() => showPulse("Live", "good"), showLoss);
  }
  showPulse("", "");
}

// A link may carry the admin token after #token=, a part that browsers send to no server.
function takeToken() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  if (!token) return;
  history.replaceState(null, "", location.pathname + location.search);
  const form = document.getElementById("sign-in");
  if (!form) return;
  form.elements.token.value = token;
  form.submit();
}

// The answer to a form names an address to come back to, or the browser's Back would end at "resubmit the form?".
function takeAddress() {
  const address = main.querySelector("[data-address]")?.dataset.address;
  if (address) history.replaceState(null, "", address);
}

takeToken();
takeAddress();
follow();
