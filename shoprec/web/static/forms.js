// Conveniences of the set-up pages. Every form works without them.
const POLL_INTERVAL_MS = 1500;

// Replace the page's progress region with its current version, until the work has ended.
async function refreshProgress(region, previousHtml) {
  let html = previousHtml;
  try {
    const response = await fetch(location.href);
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    const update = page.querySelector("[data-progress]");
    if (!update && response.status <= 500) return location.reload(); // the session or the task is gone
    if (update && update.innerHTML !== previousHtml) {
      const getControls = () => [...region.querySelectorAll("a, button")];
      const focusedText = getControls().find((control) => control === document.activeElement)?.textContent;
      region.innerHTML = html = update.innerHTML;
      region.dataset.progress = update.dataset.progress;
      getControls().find((control) => control.textContent === focusedText)?.focus();
    }
  } catch {} // The server may be restarting.
  if (region.dataset.progress === "active") setTimeout(refreshProgress, POLL_INTERVAL_MS, region, html);
}

for (const region of document.querySelectorAll("[data-progress=active]")) {
  setTimeout(refreshProgress, POLL_INTERVAL_MS, region, region.innerHTML);
}

for (const input of document.querySelectorAll("[data-max-mb]")) {
  input.addEventListener("change", () => {
    const byteCount = [...input.files].reduce((total, file) => total + file.size, 0);
    input.setCustomValidity(byteCount > input.dataset.maxMb * 2 ** 20 ? input.dataset.error : "");
  });
}

for (const button of document.querySelectorAll(".copy-field button")) {
  button.hidden = false;
  button.addEventListener("click", () => {
    button.parentElement.querySelector("[readonly]").select();
    // navigator.clipboard is missing on plain HTTP.
    if (document.execCommand("copy")) button.firstChild.textContent = button.dataset.copied;
    button.focus();
  });
}
