import type { CommonOptions } from '../connect.ts';
import { ownerToken } from '../home.ts';
import { print, printJson } from '../terminal/output.ts';

export const token = ({ json }: CommonOptions) => (json ? printJson({ token: ownerToken() }) : print(ownerToken()));
