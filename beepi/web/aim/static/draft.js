// Keeps unsaved edits from being lost when the page goes.

import { same } from "./shapes.js";

const KEY = "aim-draft";

/** The settings of `view` that differ from `base`. */
export const edits = (view, base) =>
  Object.fromEntries(Object.entries(view).filter(([key, value]) => !same(value, base[key])));

/** Has the browser ask before the user leaves. */
export function guardDraft(isUnsaved) {
  window.onbeforeunload = (event) => {
    if (isUnsaved()) event.preventDefault();
  };
}

/** The edits wait in this tab, through the login if there is one, for `takeDraft`. */
export function reloadWith(draft) {
  sessionStorage.setItem(KEY, JSON.stringify(draft));
  window.onbeforeunload = null;
  location.reload();
}

export function takeDraft() {
  const draft = JSON.parse(sessionStorage.getItem(KEY)) ?? {};
  sessionStorage.removeItem(KEY);
  return draft;
}
