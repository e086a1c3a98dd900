// Opens the browser's dialog at once, where the text can be read beside it.
if (getComputedStyle(document.body).getPropertyValue("--room-for-dialog")) {
  const { href } = document.querySelector("a");
  // fetch would refuse an address that has a name and a password in it.
  const request = new XMLHttpRequest();
  request.open("HEAD", href);
  request.onload = () => request.status !== 401 && location.replace(href);
  request.send();
}
