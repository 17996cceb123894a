// Shows the controls that need a script, and works the one that every page has.
document.documentElement.classList.add("scripted");
document.querySelector(".theme").addEventListener("click", () => {
  const settings = document.documentElement.dataset;
  const dark =
    settings.theme === "auto"
      ? matchMedia("(prefers-color-scheme: dark)").matches
      : settings.theme === "dark";
  settings.theme = dark ? "light" : "dark";
});
