// Plays the chosen clip, keeps it in the address, and finds out why one does not play.

import { $ } from "./drawing.js";
import "./times.js";

const CAUSES = {
  200: "The clip broke off, or this browser cannot play it. You can still download it.",
  404: "This clip has been deleted to make room.",
};

const video = document.querySelector("video");
const links = [...document.querySelectorAll(".clip")];

function choose(chosen) {
  for (const link of links) link.ariaCurrent = link === chosen;
  if (video.src !== chosen.href) video.src = chosen.href;
  $("save").href = chosen.href;
  $("playing").textContent = chosen.querySelector("b").textContent;
}

function play() {
  $("trouble").hidden = true;
  if (video.error) video.load();
  video.play().catch(() => {}); // a real fault reaches onerror
}

for (const link of links) {
  link.onclick = (event) => {
    event.preventDefault();
    choose(link);
    history.replaceState(null, "", `?${new URLSearchParams({ clip: link.dataset.name })}`);
    video.scrollIntoView({ block: "nearest" });
    play();
  };
}
$("again").onclick = play;

// A video's own error is the same for a lost network, a login that has ended and a missing file.
video.onerror = async () => {
  const answer = await fetch(video.src, { method: "HEAD" }).catch(() => null);
  if (answer?.status === 401) return location.reload(); // to the login, which leads back here
  $("cause").textContent = CAUSES[answer?.status] ?? "No answer from the box. Check the connection.";
  $("trouble").hidden = !video.error;
};
if (video.error) video.onerror();
choose(links.find((link) => link.href === video.src));
