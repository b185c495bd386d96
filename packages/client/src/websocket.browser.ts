export const openWebSocket = (url: string, protocols: string[]) => new WebSocket(url, protocols);

export const dropWebSocket = (socket: WebSocket) => socket.close();
