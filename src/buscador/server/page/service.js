// Calls to the server. A token is asked for when one is needed, and is kept for this tab alone.

import { say } from "./words.js";

let asking;

function askForToken(wrong) {
  const [dialog, form, input] = ["login", "login-form", "token"].map((id) => document.getElementById(id));
  return (asking ??= new Promise((resolve) => {
    input.value = "";
    input.placeholder = wrong ? say("wrongToken") : "";
    dialog.oncancel = (event) => event.preventDefault();
    form.onsubmit = (event) => {
      event.preventDefault();
      sessionStorage.setItem("buscador.token", input.value.replace(/[^!-~]/g, ""));
      dialog.close();
      asking = undefined;
      resolve();
    };
    dialog.showModal();
  }));
}

export async function call(path, body) {
  for (;;) {
    const token = sessionStorage.getItem("buscador.token");
    const headers = { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) };
    const response = await fetch(path, { method: body ? "POST" : "GET", body: JSON.stringify(body), headers }).catch(() => {
      throw new Error(say("offline"));
    });
    if (response.ok) return response.json();
    if (response.status !== 401) throw new Error((await response.json().catch(() => ({}))).detail ?? response.statusText);
    await askForToken(token !== null);
  }
}
