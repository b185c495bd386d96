import { createRoot } from 'react-dom/client';
import { signInFromAddress } from './hub/sign-in.ts';
import { App } from './shell/App.tsx';
import { guardComposition } from './shell/composition-guard.ts';
import { guardPresses } from './shell/press-guard.ts';
import './styles/index.css';

guardPresses();
guardComposition();
signInFromAddress();
addEventListener('hashchange', signInFromAddress);

const root = document.getElementById('root');
if (root) createRoot(root).render(<App />);
