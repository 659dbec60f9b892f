const interval = 1000;

export async function fetchJSON(path, signal) {
  const response = await fetch(path, { signal });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

// poll calls step until signal aborts, one call at a time, and by default not while the page is hidden.
export async function poll(signal, step, { whileHidden = false } = {}) {
  const trouble = document.getElementById("trouble");
  for (let complaint; !signal.aborted; await new Promise((resolve) => setTimeout(resolve, interval))) {
    if (document.hidden && !whileHidden) continue;
    try {
      await step();
      if (trouble.textContent === complaint) trouble.textContent = "";
    } catch (error) {
      if (!signal.aborted) trouble.textContent = complaint = error.message;
    }
  }
}
