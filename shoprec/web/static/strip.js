// Renders product cards into each <section data-shoprec="similar" data-item="ID">, and shows it unless it is empty.
// With the visitor's consent, it also remembers the visit and reports views, carts, impressions and clicks.
(() => {
  if (window.shoprec?.refresh) return window.shoprec.refresh(); // the script was included before

  const API_URL = new URL("../api/", document.currentScript.src);
  const ROW_STYLE = "display: grid; gap: 1rem; grid-template-columns: repeat(auto-fill, minmax(9rem, 1fr))";
  const STORAGE_KEY = "shoprec";
  const SESSION_TIMEOUT_MS = 30 * 60_000;
  const REQUEST_TIMEOUT_MS = 5000;
  const CONSENT_TIMEOUT_MS = 500;
  const FLUSH_DELAY_MS = 200;
  const RETRY_DELAY_MS = 10_000;
  const MIN_VISIBLE_MS = 500;
  const MIN_VISIBLE_RATIO = 0.5;
  const MAX_VIEWS = 50;
  const MAX_BATCH_LENGTH = 50;

  // Consent

  let explicitConsent = window.shoprecConsent;

  /** Return true or false, or undefined while no consent manager has answered. */
  const getConsent = () => {
    if (typeof explicitConsent === "boolean") return explicitConsent;
    if (window.Shopify?.customerPrivacy) return window.Shopify.customerPrivacy.analyticsProcessingAllowed();
    // Without a consent type, wp_has_consent returns true although the visitor was never asked.
    const consentType = window.wp_consent_type ?? (!window.waitfor_consent_hook && window.wp_fallback_consent_type);
    return consentType ? window.wp_has_consent?.("statistics") : undefined;
  };

  const loadShopifyConsent = () =>
    new Promise((resolve) => {
      if (!window.Shopify?.loadFeatures) return resolve();
      setTimeout(resolve, CONSENT_TIMEOUT_MS);
      window.Shopify.loadFeatures([{ name: "consent-tracking-api", version: "0.1" }], () => {
        resolve();
        refresh();
      });
    });

  // The visit

  const createId = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("");

  /** Return the stored visit after appending `viewedItem`, or null without consent or storage. */
  const updateVisit = (viewedItem) => {
    const consent = getConsent();
    try {
      if (consent === false) localStorage.removeItem(STORAGE_KEY);
      if (!consent) return null;
      const visit = { visitorId: createId(), ...JSON.parse(localStorage.getItem(STORAGE_KEY)) };
      if (!(Date.now() - visit.activeAt < SESSION_TIMEOUT_MS)) Object.assign(visit, { sessionId: createId(), views: [] });
      if (viewedItem && visit.views.at(-1) !== viewedItem) visit.views = [...visit.views, viewedItem].slice(-MAX_VIEWS);
      localStorage.setItem(STORAGE_KEY, JSON.stringify({ ...visit, activeAt: Date.now() }));
      return visit;
    } catch {
      return null; // the browser blocks storage
    }
  };

  const getPageItem = () =>
    document.querySelector("[data-shoprec-view]")?.dataset.shoprecView ??
    document.querySelector("[data-shoprec][data-item]")?.dataset.item;

  // Events

  const eventQueue = [];

  const sendEvents = async (events, canRetry) => {
    if (!getConsent()) return;
    // A string body is sent as text/plain, which needs no preflight request.
    const options = { method: "POST", body: JSON.stringify(events), keepalive: true, credentials: "omit" };
    const response = await fetch(window.shoprecEventsUrl ?? new URL("events", API_URL), options).catch(() => null);
    if (!response || response.status >= 429) {
      const delayMs = response?.headers.get("retry-after") * 1000 || RETRY_DELAY_MS;
      if (canRetry) setTimeout(sendEvents, delayMs, events, false);
    } else if (!response.ok) console.warn(`shoprec: ${await response.text()}`);
  };

  const flushEvents = () => {
    while (eventQueue.length) sendEvents(eventQueue.splice(0, MAX_BATCH_LENGTH), true);
  };

  /** Queue an event, and return whether the visitor has consented to it. */
  const trackEvent = (event, itemId, placement) => {
    const visit = itemId && updateVisit(event === "view" && String(itemId));
    if (!visit) return false;
    const ids = { event_id: createId(), session_id: visit.sessionId, visitor_id: visit.visitorId };
    eventQueue.push({ event, item_id: String(itemId), placement, ...ids });
    if (event === "impression") setTimeout(flushEvents, FLUSH_DELAY_MS);
    else flushEvents();
    return true;
  };

  const trackedImpressions = new Set();

  const trackImpression = ({ dataset: { itemId, placement } }) => {
    const key = JSON.stringify([itemId, placement]);
    if (!trackedImpressions.has(key) && trackEvent("impression", itemId, placement)) trackedImpressions.add(key);
  };

  const visibilityTimers = new WeakMap();
  const cardObserver = new IntersectionObserver(
    (entries) => {
      for (const { target: card, intersectionRatio } of entries) {
        clearTimeout(visibilityTimers.get(card));
        if (intersectionRatio < MIN_VISIBLE_RATIO) continue;
        const isVisible = () =>
          !document.hidden && card.checkVisibility?.({ opacityProperty: true, visibilityProperty: true }) !== false;
        const checkCard = () => {
          if (isVisible()) trackImpression(card);
          else if (card.isConnected) visibilityTimers.set(card, setTimeout(checkCard, MIN_VISIBLE_MS));
        };
        visibilityTimers.set(card, setTimeout(checkCard, MIN_VISIBLE_MS));
      }
    },
    { threshold: MIN_VISIBLE_RATIO },
  );

  const handleClick = ({ target, button }) => {
    const card = target.closest?.(".shoprec-card[data-item-id]");
    if (card && button < 2) {
      trackImpression(card);
      trackEvent("click", card.dataset.itemId, card.dataset.placement);
    }
    const cartButton = target.closest?.("[data-shoprec-cart], .ajax_add_to_cart[data-product_id]");
    if (cartButton && !button) trackEvent("cart", cartButton.dataset.shoprecCart ?? cartButton.dataset.product_id);
  };

  /** Track Shopify's and WooCommerce's product forms, unless the page marks the form's button itself. */
  const handleSubmit = ({ target: form }) => {
    const fieldName = form.matches("[action*='/cart/add']") ? "id" : "add-to-cart";
    if (!form.querySelector("[data-shoprec-cart]")) trackEvent("cart", form.elements.namedItem(fieldName)?.value);
  };

  // Strips

  const appendElement = (parent, tagName, properties) =>
    parent.appendChild(Object.assign(document.createElement(tagName), properties));

  const formatPrice = ({ price, currency }) => {
    const options = /^[A-Z]{3}$/.test(currency) ? { style: "currency", currency } : { minimumFractionDigits: 2 };
    try {
      return price.toLocaleString(document.documentElement.lang.replaceAll("_", "-"), options);
    } catch {
      return price.toLocaleString(undefined, options); // `lang` is empty or is not a language tag
    }
  };

  const buildListUrl = ({ shoprec: listName, item, items, category, n = 4 }, visit) => {
    let itemIds = items ? JSON.parse(items) : item ? [item] : [];
    if (listName === "session" && !items) itemIds = visit?.views ?? [getPageItem()].filter(Boolean);
    if (listName === "basket" && !itemIds.length) return null;
    const url = new URL(listName === "session" && !itemIds.length ? "popular" : listName, API_URL);
    for (const itemId of itemIds) url.searchParams.append("item", itemId);
    if (category) url.searchParams.set("category", category);
    if (visit) url.searchParams.set("visitor", visit.visitorId);
    url.searchParams.set("n", n);
    return url.href;
  };

  const getPlacement = ({ placement, shoprec: listName }) =>
    placement || (listName === "basket" ? "cart" : getPageItem() ? "product" : location.pathname === "/" ? "home" : "page");

  /** Set an inline style as well as `hidden`, which a style sheet can override. */
  const setStripVisible = (strip, state, isVisible) => {
    strip.hidden = !isVisible;
    strip.style.setProperty("display", isVisible ? state.display : "none", isVisible ? "" : "important");
  };

  const appendCard = (row, item, placement) => {
    const card = appendElement(row, "a", { className: "shoprec-card", ...(item.url && { href: item.url }) });
    Object.assign(card.dataset, { itemId: item.item_id, placement });
    if (item.image_url) appendElement(card, "img", { loading: "lazy", src: item.image_url, alt: "", style: "width: 100%" });
    appendElement(card, "div", { className: "shoprec-title", textContent: item.title ?? item.item_id });
    if (item.price !== null) appendElement(card, "div", { className: "shoprec-price", textContent: formatPrice(item) });
    cardObserver.observe(card);
  };

  const fetchList = (url) =>
    fetch(url, { signal: AbortSignal.timeout?.(REQUEST_TIMEOUT_MS) })
      .then((response) => response.json())
      .catch((error) => ({ error }));

  const stripStates = new WeakMap();

  const renderStrip = async (strip, visit) => {
    if (!stripStates.has(strip)) {
      stripStates.set(strip, { display: strip.style.display === "none" ? "" : strip.style.display });
      setStripVisible(strip, stripStates.get(strip), false);
    }
    const state = stripStates.get(strip);
    const url = buildListUrl(strip.dataset, visit);
    if (url === state.url) return;
    state.url = url;
    const { error, items = [] } = url ? await fetchList(url) : {};
    if (url !== state.url) return; // a newer request has replaced this one
    if (error) {
      console.warn(`shoprec: ${error}`);
      state.url = undefined; // the next refresh tries again
    }

    strip.querySelector(".shoprec-row")?.remove();
    const row = appendElement(strip, "div", { className: "shoprec-row", style: ROW_STYLE });
    for (const item of items) appendCard(row, item, getPlacement(strip.dataset));
    setStripVisible(strip, state, items.length > 0);
  };

  // Start-up

  let isStarted = false;
  let trackedPageItem;

  /** Track the page's product once, and render each strip whose request has changed. */
  const refresh = () => {
    if (!isStarted) return;
    const pageItem = getPageItem();
    if (!getConsent()) trackedPageItem = undefined;
    if (pageItem !== trackedPageItem && trackEvent("view", pageItem)) trackedPageItem = pageItem;
    const visit = updateVisit();
    document.dispatchEvent(new CustomEvent("shoprec:refresh", { detail: { visit } })); // for the WordPress plugin
    for (const strip of document.querySelectorAll("[data-shoprec]")) {
      renderStrip(strip, visit).catch((error) => console.warn(`shoprec: ${error}`));
    }
  };

  const waitForEvent = (name) => new Promise((resolve) => document.addEventListener(name, resolve, { once: true }));

  const start = async () => {
    if (document.readyState === "loading") await waitForEvent("DOMContentLoaded");
    if (document.prerendering) await waitForEvent("prerenderingchange");
    await loadShopifyConsent();
    isStarted = true;
    refresh();
  };

  const observeCard = (card) => cardObserver.observe(card);
  window.shoprec = { refresh, trackEvent, observeCard, getVisitorId: () => updateVisit()?.visitorId ?? null };
  Reflect.defineProperty(window, "shoprecConsent", {
    get: () => explicitConsent,
    set: (value) => {
      explicitConsent = value;
      refresh();
    },
  });
  for (const name of ["visitorConsentCollected", "wp_listen_for_consent_change", "wp_consent_type_defined"]) {
    document.addEventListener(name, refresh);
  }
  for (const name of ["click", "auxclick"]) document.addEventListener(name, handleClick, true);
  document.addEventListener("submit", handleSubmit, true);
  window.addEventListener("pagehide", flushEvents);
  window.addEventListener("pageshow", ({ persisted }) => {
    if (persisted) trackedPageItem = undefined;
    refresh(); // also reads a consent API that loaded after this script
  });
  start();
})();
