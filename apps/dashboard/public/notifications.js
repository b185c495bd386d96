// Phones show notifications only through a service worker. This one caches nothing and sees no requests.
self.addEventListener('notificationclick', (event) => {
  const { path } = event.notification.data;
  event.notification.close();
  event.waitUntil(
    self.clients.matchAll({ type: 'window', includeUncontrolled: true }).then(([tab]) => {
      if (!tab) return self.clients.openWindow(path);
      tab.postMessage({ path });
      return tab.focus();
    }),
  );
});
