// The token comes from the form, or from the link's fragment, which browsers never send.
import { post } from "./connection.js";
import { $ } from "./dom.js";

async function signIn(token) {
  try {
    await post("api/sign-in", { token: token.trim() });
    location.reload();
  } catch (error) {
    $("error").textContent = error.message;
  }
}

function signInByLink() {
  const token = new URLSearchParams(location.hash.slice(1)).get("token");
  history.replaceState(null, "", location.pathname);
  if (token) signIn(token);
}

$("sign-in").onsubmit = (event) => {
  event.preventDefault();
  signIn($("token").value);
};
addEventListener("hashchange", signInByLink);
signInByLink();
