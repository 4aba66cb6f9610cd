// The web client: one page, for browsers and for the home screen of a phone.
import { render } from "preact";
import { App } from "./app.js";
import type { PageContext } from "./context.js";
import { Preferences } from "./preferences.js";
import { Router } from "./router.js";
import { AdoptedStyle } from "./session-page/terminal/adopted-style.js";
import { Account } from "./sign-in/account.js";
import { forgetUserOnSignOut } from "./sign-in/forget-user.js";
import { finishSignOn } from "./sign-in/single-sign-on.js";
import { makeButtonsFocusable } from "./ui/focusable-buttons.js";
import { keepFocusOnPage } from "./ui/keep-focus.js";
import { Questions } from "./ui/questions.js";
import { Toasts } from "./ui/toasts.js";
import { followVisualViewport, trackFocus, trackNarrowness, trackVisibility } from "./ui/viewport.js";

function start(): void {
  const questions = new Questions();
  const page: PageContext = {
    account: new Account(questions),
    router: new Router(),
    preferences: new Preferences(),
    toasts: new Toasts(),
    questions,
    isVisible: trackVisibility(),
    hasFocus: trackFocus(),
    isNarrow: trackNarrowness(),
  };
  const redeemLink = async (): Promise<void> => {
    const code = page.router.takeSecret("code");
    if (code === undefined) return;
    const outcome = await page.account.redeem(code);
    // The user declined to switch to the link's user, so leave any session of theirs that the link named.
    if (outcome === "declined") page.router.go({});
    // The sign-in page shows the problem by itself.
    const user = page.account.current.value?.user;
    if (outcome === "failed" && user)
      page.toasts.fail(`You are still signed in as ${user}. ${page.account.problem.value}`);
  };
  forgetUserOnSignOut(page);
  void redeemLink();
  void finishSignOn(page);
  window.addEventListener("hashchange", redeemLink);
  customElements.define("adopted-style", AdoptedStyle);
  followVisualViewport();
  keepFocusOnPage();
  makeButtonsFocusable();
  render(<App page={page} />, document.getElementById("app") as HTMLElement);
  // Over plain HTTP, other than on loopback, there is no service worker. The page then cannot open while offline.
  navigator.serviceWorker?.register("service-worker.js").catch(() => {});
}

start();
