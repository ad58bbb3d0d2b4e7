import { followAnswer } from "./answer.js";

followAnswer((hives) => hives.length && location.reload());
