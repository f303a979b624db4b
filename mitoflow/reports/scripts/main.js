import { start } from "./deciding/start.js";
import { exploreView, fieldsView } from "./explore.js";
import { fieldView } from "./field_view.js";
import { startKeys } from "./keys.js";
import { equipResults } from "./results.js";
import { addView, showView } from "./router.js";
import { startSearch } from "./search.js";

addView("explore", exploreView);
addView("fields", fieldsView);
addView("field", fieldView);
equipResults();
startSearch();
await start();
startKeys();
addEventListener("hashchange", showView);
showView();
document.body.classList.add("ready");
