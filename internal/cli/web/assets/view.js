// The view library: Preact, with htm's templates in place of a build step. A value in a template is always text,
// never markup. Lengths in a style need their unit.
import htm from "./lib/htm.js";
import { h } from "./lib/preact.js";

export const html = htm.bind(h);
export { render } from "./lib/preact.js";
export { useCallback, useEffect, useLayoutEffect, useMemo, useReducer, useRef, useState } from "./lib/hooks.js";
