import { useEffect } from 'react';
import { signIn, tokenIn } from '../hub/sign-in.ts';
import { Labelled, Problem, textField } from '../ui/Form.tsx';

export function SignIn({ refusal }: { refusal?: string }) {
  useEffect(() => {
    document.title = 'Sign in · acphub';
  }, []);
  function submit(fields: FormData) {
    const pasted = textField(fields, 'token');
    signIn(tokenIn(pasted) ?? pasted);
  }
  return (
    <main className="centered">
      <form
        className="form sign-in"
        onSubmit={(event) => {
          event.preventDefault();
          submit(new FormData(event.currentTarget));
        }}
      >
        <img src="/icon.svg" alt="" width={40} height={40} />
        <h1>Sign in to acphub</h1>
        <p className="muted">
          Run <code>acphub</code> on the hub's machine to open this page signed in, or paste a link that was shared with
          you. <code>acphub token</code> prints an owner's token.
        </p>
        <Problem>{refusal}</Problem>
        <Labelled label="Link or token">
          {(id) => <input id={id} name="token" type="password" autoComplete="off" required />}
        </Labelled>
        <button type="submit" className="button primary">
          Sign in
        </button>
      </form>
    </main>
  );
}
