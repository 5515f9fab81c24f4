// shoprec's custom pixel. Paste it under Settings > Customer events, and require the Analytics permission.
// It reports product views, additions to the cart and the checkout's token, and no name, address or amount.
const EVENTS_URL = "https://recs.shop.example/api/events";
const STORAGE_KEY = "shoprec"; // the visit, which the theme section also reads and writes
const SESSION_TIMEOUT_MS = 30 * 60 * 1000;
const MAX_VIEWS = 50;
const MAX_CHECKOUT_LINES = 5;

let hasConsent = init.customerPrivacy.analyticsProcessingAllowed;
let storageQueue = Promise.resolve(); // storage is asynchronous here, so concurrent updates would overwrite each other

const createId = () => Array.from(crypto.getRandomValues(new Uint32Array(4)), (word) => word.toString(36)).join("");

/** Return the stored visit after appending `viewedItem`. */
async function updateVisit(viewedItem) {
  const storedVisit = JSON.parse(await browser.localStorage.getItem(STORAGE_KEY));
  const visit = Object.assign({ visitorId: createId() }, storedVisit);
  if (!(Date.now() - visit.activeAt < SESSION_TIMEOUT_MS)) Object.assign(visit, { sessionId: createId(), views: [] });
  if (viewedItem && visit.views.slice(-1)[0] !== viewedItem) visit.views = [...visit.views, viewedItem].slice(-MAX_VIEWS);
  visit.activeAt = Date.now();
  await browser.localStorage.setItem(STORAGE_KEY, JSON.stringify(visit));
  return visit;
}

/** Send an event for the product of each of `variants`. shoprec stores only one event per `eventId`. */
function trackEvent(event, variants, eventId) {
  const itemIds = variants.map((variant) => variant && variant.product && variant.product.id).filter(Boolean);
  if (!hasConsent || !itemIds.length || !eventId) return;
  const sendEvents = (visit) => {
    const ids = { event, event_id: eventId, session_id: visit.sessionId, visitor_id: visit.visitorId };
    const body = JSON.stringify(itemIds.map((itemId) => Object.assign({ item_id: itemId }, ids)));
    // A string body is sent as text/plain, which needs no preflight request.
    fetch(EVENTS_URL, { method: "POST", body, keepalive: true, credentials: "omit" }).catch(console.warn);
  };
  storageQueue = storageQueue
    .then(() => updateVisit(event === "view" && String(itemIds[0])))
    .then(sendEvents)
    .catch(console.warn);
}

api.customerPrivacy.subscribe("visitorConsentCollected", (event) => {
  hasConsent = event.customerPrivacy.analyticsProcessingAllowed;
  if (!hasConsent) storageQueue = storageQueue.then(() => browser.localStorage.removeItem(STORAGE_KEY));
});

analytics.subscribe("product_viewed", (event) => trackEvent("view", [event.data.productVariant], event.id));

analytics.subscribe("product_added_to_cart", (event) => {
  if (event.data.cartLine) trackEvent("cart", [event.data.cartLine.merchandise], event.id);
});

// The order itself comes from the Admin API, with the same token. Several lines are sent because shoprec ignores an
// event for a product that it does not know yet.
function trackCheckout(event) {
  const { lineItems, token } = event.data.checkout;
  trackEvent("checkout", lineItems.slice(0, MAX_CHECKOUT_LINES).map((line) => line.variant), token);
}
analytics.subscribe("checkout_started", trackCheckout);
analytics.subscribe("checkout_completed", trackCheckout);
