import { App } from "./app.js";
import { byId } from "./dom.js";
import { showFailure } from "./frame.js";
import { listenToKeyboard } from "./keyboard.js";
import { openPacked } from "./packed.js";
import { listenToTabs } from "./panel.js";
import { listenToPointer } from "./pointer.js";
import { rehearse } from "./rehearsal.js";
import { listenToSearch } from "./search.js";
import { openServed } from "./served.js";
import { applyTheme } from "./theme.js";

/** @param {App} app */
function listenToPage(app) {
  const { scroller } = app;
  byId("theme").addEventListener("click", () => app.setTheme(app.theme.isDark ? "light" : "dark"));
  byId("messages").addEventListener("click", () => {
    app.view.showsArrows = !app.view.showsArrows;
    app.refresh();
  });
  const grouping = /** @type {HTMLSelectElement} */ (byId("grouping"));
  grouping.addEventListener("change", () => {
    app.history.beginStep();
    app.view.grouping = grouping.value;
    app.layOut();
    scroller.focus();
  });
  scroller.addEventListener("scroll", () => {
    app.view.scroll = scroller.scrollTop;
    app.refresh();
  });
  new ResizeObserver(() => {
    byId("screen").style.height = `${scroller.clientHeight}px`;
    app.refresh();
  }).observe(scroller);
  matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
    app.setTheme(app.view.theme);
  });
  addEventListener("popstate", () => app.restore());
}

async function main() {
  const theme = applyTheme("");
  const opening = document.getElementById("packed-answers") ? openPacked() : openServed();
  rehearse(theme, opening);
  const app = new App(await opening);
  document.title = `${app.overview.title || "Timeline"} · Weft`;
  listenToPage(app);
  listenToTabs(app);
  listenToPointer(app);
  listenToKeyboard(app);
  listenToSearch(app);
  app.scroller.focus();
  await app.start();
}

addEventListener("unhandledrejection", (event) => showFailure(event.reason));
main();
