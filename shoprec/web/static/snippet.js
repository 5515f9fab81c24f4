// Without serve.public_url, only the browser knows the scheme and path under which a reverse proxy serves the app.
const snippet = document.querySelector("#snippet textarea");
snippet.value = snippet.value.replace(/(?<=<script src=")[^"]*/, () => new URL("static/strip.js", location).href);
