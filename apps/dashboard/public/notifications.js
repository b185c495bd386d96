// Phones show notifications only through a service worker. This one caches nothing and sees no requests.
self.addEventListener('push', (event) => {
  const { text, path, ask } = event.data.json();
  // With the tag that an open page gives its own, a session has one notification at a time.
  const options = { body: text, tag: path, renotify: true, icon: '/icon-192.png' };
  const data = { path: ask ? `${path}?ask=${encodeURIComponent(ask)}` : path };
  event.waitUntil(self.registration.showNotification('acphub', { ...options, data }));
});

self.addEventListener('notificationclick', (event) => {
  // Only ever a page of this hub.
  const path = `/${event.notification.data.path.replace(/^[/\\\s]+/, '')}`;
  event.notification.close();
  event.waitUntil(
    self.clients.matchAll({ type: 'window', includeUncontrolled: true }).then(([tab]) => {
      if (!tab) return self.clients.openWindow(path);
      tab.postMessage({ path });
      return tab.focus();
    }),
  );
});
