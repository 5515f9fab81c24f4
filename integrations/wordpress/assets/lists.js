// Replaces each shared list in the page with this visitor's, and passes its cards to strip.js for tracking.
// strip.js owns consent, the visit and the events, and announces the visit in `shoprec:refresh`.
(() => {
  const { listsUrl, eventsUrl, tracking, cookieName } = window.shoprecSettings;
  const REQUEST_TIMEOUT_MS = 10_000;

  window.shoprecEventsUrl = eventsUrl;
  if (tracking !== "consent") window.shoprecConsent = tracking === "always";

  let visit = null;
  let cartVersion = 0;
  let lastRequestKey;

  /** The checkout reads this cookie to link the order to its visitor. */
  const updateCookie = () => {
    if (!visit && !document.cookie.includes(cookieName)) return;
    const value = visit ? `${visit.visitorId}.${visit.sessionId}` : "; max-age=0";
    document.cookie = `${cookieName}=${value}; path=/; samesite=lax${location.protocol === "https:" ? "; secure" : ""}`;
  };

  const parseList = ({ dataset }) => ({
    ...JSON.parse(dataset.shoprecList),
    shownIds: dataset.shoprecIds.split(",").filter(Boolean),
  });

  /** Any list can differ for a known visitor, who may be in the experiment's holdout. */
  const needsUpdate = ({ name }) =>
    visit || (name === "personal" && document.body.classList.contains("logged-in")) || (name === "cart" && cartVersion);

  const showList = (section, { ids, html }) => {
    if (html !== undefined) {
      section.querySelector(".shoprec-cards").innerHTML = html;
      section.dataset.shoprecIds = ids.join();
      section.hidden = !ids.length;
      section.dispatchEvent(new CustomEvent("shoprec:list", { bubbles: true }));
    }
    for (const itemId of ids) {
      const card = section.querySelector(`.post-${itemId}`);
      if (!card) continue;
      card.classList.add("shoprec-card");
      Object.assign(card.dataset, { itemId, placement: parseList(section).placement });
      window.shoprec.observeCard(card);
    }
  };

  const updateLists = async () => {
    const sections = [...document.querySelectorAll("[data-shoprec-list]")].filter((each) => needsUpdate(parseList(each)));
    const requestKey = JSON.stringify([visit?.visitorId, visit?.views, cartVersion]);
    if (!sections.length || requestKey === lastRequestKey) return;
    lastRequestKey = requestKey;
    const body = JSON.stringify({ visit, lists: sections.map(parseList) });
    try {
      const response = await fetch(listsUrl, { method: "POST", body, signal: AbortSignal.timeout?.(REQUEST_TIMEOUT_MS) });
      const results = await response.json();
      if (requestKey !== lastRequestKey) return; // a newer request has replaced this one
      results.forEach((result, index) => result && showList(sections[index], result));
    } catch (error) {
      console.warn(`shoprec: ${error}`);
    }
  };

  const handleCartChange = () => {
    cartVersion += 1;
    updateLists();
  };

  /** Follow the classic cart's jQuery events and the cart block's data store. */
  const watchCart = () => {
    window.jQuery?.(document.body).on("updated_wc_div wc_cart_emptied", handleCartChange);
    let lastCartKey;
    window.wp?.data?.subscribe(() => {
      const store = wp.data.select("wc/store/cart");
      if (!store?.hasFinishedResolution("getCartData")) return;
      const cartKey = store.getCartData().items.map(({ id }) => id).join();
      const hasChanged = lastCartKey !== undefined && cartKey !== lastCartKey;
      lastCartKey = cartKey;
      if (hasChanged) handleCartChange();
    });
  };

  document.addEventListener("shoprec:refresh", ({ detail }) => {
    visit = detail.visit;
    updateCookie();
    updateLists();
  });
  window.addEventListener("load", () => {
    const lists = [...document.querySelectorAll("[data-shoprec-list]")].map(parseList);
    if (lists.some(({ name }) => name === "cart")) watchCart();
  });
})();
