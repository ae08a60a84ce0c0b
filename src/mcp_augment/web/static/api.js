// The secret arrives in the address's fragment, and is then kept for this tab and this port alone.

export async function signIn() {
  let secret = location.hash.slice(1);
  history.replaceState(null, "", "/");
  if (secret.startsWith("once:")) {
    const response = await fetch("/session", { method: "POST", body: secret.slice(5) });
    secret = response.ok ? await response.text() : "";
  }
  if (secret) sessionStorage.setItem("secret", secret);
}

export async function api(route, body) {
  const headers = { Authorization: `Bearer ${sessionStorage.getItem("secret")}` };
  const response = await fetch(`/api/${route}`, body ? { method: "POST", headers, body: JSON.stringify(body) } : { headers });
  if (response.status === 401) throw new Error("Open the full address that mcp-augment ui printed.");
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}
