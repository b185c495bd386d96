import { Link } from 'wouter';

export function Brand() {
  return (
    <Link href="/" className="brand" aria-label="acphub overview">
      <img src="/icon.svg" alt="" width={22} height={22} />
      acphub
    </Link>
  );
}
