// Talks to the station, and keeps trying when it cannot.
const SILENT_MS = 3000; // The station speaks five times a second.
const FIRST_MESSAGE_MS = 20000; // It holds the whole mission.
const RETRY_MS = 1000;

async function ask(path, options) {
  const response = await fetch(path, options).catch(() => {
    throw new Error("The station did not answer. Check the connection, then try again.");
  });
  if (!response.ok) throw Object.assign(new Error(await response.text()), { status: response.status });
  return response.json();
}

export const get = (path) => ask(path);

export const post = (path, content) =>
  ask(path, { method: "POST", headers: { "Content-Type": "application/json" }, body: JSON.stringify(content) });

export function listen(onMessage, onLost) {
  const socket = new WebSocket(new URL("api/live", location.href).href.replace(/^http/, "ws"));
  let watchdog = setTimeout(lose, FIRST_MESSAGE_MS);

  function lose() {
    clearTimeout(watchdog);
    socket.onclose = socket.onmessage = null;
    socket.close();
    onLost();
    setTimeout(() => listen(onMessage, onLost), RETRY_MS);
    // A refused WebSocket does not say why. If the token has changed, the page must ask for it.
    get("api/missions").catch((error) => error.status === 401 && location.reload());
  }

  socket.onclose = lose;
  socket.onmessage = (event) => {
    clearTimeout(watchdog);
    watchdog = setTimeout(lose, SILENT_MS);
    onMessage(JSON.parse(event.data));
  };
}
