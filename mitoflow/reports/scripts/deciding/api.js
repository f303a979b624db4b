// The server of `mitoflow review`. A page that is opened as a file, or from any other, has none.
export const server = { present: false, user: "" };

/** The server has understood, and says no. Any other failure is worth another try. */
export class Refusal extends Error {}

export async function ask(path, body) {
  const headers = { "Content-Type": "application/json" };
  const sending = body && { method: "POST", headers, body: JSON.stringify(body) };
  const response = await fetch(`api/${path}`, { cache: "no-store", ...sending });
  if (response.status === 400) throw new Refusal((await response.json()).error);
  if (!response.ok) throw new Error(response.statusText);
  return response.json();
}
