import "./live.js";
import "./times.js";
import "./controls.js";
import "./keys.js";
import "./selection.js";
